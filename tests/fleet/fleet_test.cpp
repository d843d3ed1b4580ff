#include "tests/fleet/fleet_test.h"

#include <fmt/format.h>

#include "format/base/time_units.h"

namespace test {
namespace {

const std::string kPrelude =
    "source \"$SRC/tests/support/prelude.sh\"\nsource \"$SRC/tests/fleet/fleet.sh\"\n";

}  // namespace

void FleetTest::SetUp() {
    REQUIRE(run("command -v clickhouse-server").status == 0, "clickhouse-server");
    must("mkdir captures; start_shard 1 & start_shard 2; wait $!");
    must("ereport fleet init --db $DB --db $DB2");
}

void FleetTest::TearDown() {
    run("for pid in shard*/pid; do stop_shard ${pid//[^0-9]/} KILL; done");
}

Outcome FleetTest::run(const std::string& script) const {
    return sandbox_.run(kPrelude + script);
}

std::string FleetTest::must(const std::string& script) const {
    return sandbox_.must(kPrelude + script);
}

void FleetTest::save(const SyntheticCapture& capture, const std::string& name) const {
    sandbox_.write("captures/" + name + ".ecap", capture.bytes());
}

std::string FleetTest::status(const std::string& jq_filter) const {
    return must("ereport fleet status --json --db $DB | jq -cj '" + jq_filter + "'");
}

void FleetTest::expect_same(const std::vector<std::string>& reports) const {
    for (const std::string& report : reports) {
        // What follows a bar goes after the input.
        const size_t bar = std::min(report.find(" | "), report.size());
        const auto from = [&](const std::string& input) {
            return run(fmt::format("set -o pipefail; ereport {} {}{}", report.substr(0, bar), input,
                                   report.substr(bar)));
        };
        const Outcome files = from("captures");
        const Outcome fleet = from("--db $DB");
        EXPECT_TRUE(files.status == 0 && !files.out.empty()) << report << "\n" << files;
        EXPECT_EQ(fleet.status, 0) << report << "\n" << fleet.err;
        EXPECT_EQ(fleet.out, files.out) << report;
    }
}

::testing::AssertionResult FleetTest::fails(const std::string& script, int status,
                                            const std::string& text) const {
    const Outcome outcome = run(script);
    if (outcome.status == status && outcome.out.empty() &&
        outcome.err.find(text) != std::string::npos &&
        outcome.err.find("hint: ") != std::string::npos) {
        return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << script << "\n" << outcome;
}

SyntheticCapture capture_of_host(uint64_t number, uint64_t start_unix_s) {
    SyntheticCapture capture(100, number + start_unix_s * 1000);
    capture.origin.set_host_name(fmt::format("box{}", number));
    capture.origin.set_target("whole machine");
    capture.origin.set_start_unix_ns(start_unix_s * ecap::kSecond);
    capture.label("service", "checkout").label("version", number <= 3 ? "41" : "42");
    return capture;
}

SyntheticCapture checkout_on_host(uint64_t number, uint64_t start_unix_s) {
    SyntheticCapture capture = capture_of_host(number, start_unix_s);
    const auto pid = static_cast<uint32_t>(100 * number);
    const SyntheticCapture::Task server{
        .pid = pid, .comm = "shop", .cgroup = "/shop.slice", .container_id = "c0ffee"};
    SyntheticCapture::Task worker = server;
    worker.tid = pid + 1;
    worker.thread = "worker";
    capture.cpu_plus_one = 1 + number % 3;
    capture.as(server).add("main;serve;parse@12", 40).add("main;serve;tax>round", 10 + number);
    capture.next_second().as(worker).add("start;work;k:vfs_read", 20);
    capture.next_segment().as(server).add("main;serve;parse@14", 15);
    capture.lose("ring_full", number, "raise the ring");
    capture.next_second().as({.pid = pid + 7, .comm = "cron"}).add("main;0x1234", 10);
    capture.add("deep;tidy", 5, ecap::pb::NO_UNWIND_DATA);
    return capture;
}

}  // namespace test
