#include <fmt/format.h>
#include <unistd.h>

#include "tests/fleet/fleet_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class FleetOfRealPrograms : public FleetTest {
protected:
    void SetUp() override {
        REQUIRE(::geteuid() == 0, "root");
        FleetTest::SetUp();
    }

    // Records until each shard has something, as a recording's shard is a matter of chance.
    void record_and_push(const std::string& arguments) const {
        for (int turn = 0; turn == 0 || status("any(.shards[]; .segments == 0)") == "true";
             ++turn) {
            must("erecord -q -F 999 -o captures/$RANDOM$RANDOM.ecap " + arguments);
            push();
        }
    }

    void expect_same_with_each(const std::string& report,
                               const std::vector<std::string>& options) const {
        for (const std::string& option : options) {
            expect_same({fmt::format("{} {}", report, option)});
        }
    }
};

TEST_F(FleetOfRealPrograms, HasTheirCpuTime) {
    must(R"(
        erecord -q -F 999 -o captures/python.ecap -- /usr/bin/python3 $SRC/tests/workloads/mixed.py 300
        erecord -q -F 999 -o captures/jit.ecap -- small_jit 200
        erecord -q -F 999 -o captures/turns.ecap --rotate 1 --timeline -- stacks spin 1200)");
    record_and_push(
        "--args --request-labels route,tenant --label route=none -- labelled routes 200");
    expect_same_with_each(
        "folded", {"", "--no-native", "--no-inline --by line", "--by thread", "--by command",
                   "--by cpu", "--by label:route", "--label route=/search", "--label route=none",
                   "--label tenant=acme --comm labelled", "--file mixed.py", "--from 1.3s"});
    expect_same({"annotate spin --asm --json | jq -S .",
                 "info --json | jq -S '{stacks, unwound, runtimes, modules, processes}'"});
}

TEST_F(FleetOfRealPrograms, HasTheirWaits) {
    must(
        "erecord -q --off-cpu --timeline --rotate 1 -o captures/timed.ecap -- stalls for_lock "
        "for_sleep for_pipe");
    record_and_push("--off-cpu -- stalls for_lock for_condition");
    expect_same_with_each("folded -e waits",
                          {"", "--by cause", "--by lock", "--by thread", "--cause lock",
                           "--no-idle", "--min-wait 5ms", "--from 300ms --to 1.2s",
                           "--from 0.5s --min-wait 5ms", "--comm stalls"});
    expect_same({"folded -e wakeups", "folded -e wakeups --by thread", "waits --json",
                 "waits --json --to 1.2s", "info --json | jq -S '{events, waits, wakeups}'"});
}

TEST_F(FleetOfRealPrograms, HasTheirMemory) {
    must(R"(
        erecord -q -e alloc --rotate 1 -o captures/phases.ecap -- heap phases &
        await test -e first; sleep 1.5; touch second; sleep 1.2; touch third; wait $!)");
    record_and_push("-e alloc -- heap totals");
    expect_same_with_each("folded -e alloc", {"", "--by process", "--to 1s", "--by line"});
    expect_same_with_each("folded -e live", {"", "--by age", "--to 1s", "--max-age 1h",
                                             "--min-age 1ms", "--from 1s"});
    expect_same({"top -e live --json", "info --json | jq -S '{events, blocks, processes}'"});
}

TEST_F(FleetOfRealPrograms, HasTheirCounters) {
    record_and_push("-e cpu -e page-faults -- /usr/bin/python3 $SRC/tests/workloads/mixed.py 100");
    expect_same_with_each("folded -e page-faults", {"", "--by thread", "--by cpu", "--to 1h"});
    expect_same({"top -e page-faults --json", "info --json | jq -S .events"});
}

TEST_F(FleetOfRealPrograms, IsNamedBySymbolsThatComeLater) {
    must("mkdir later; cp $WORKLOADS/stacks later; strip -o shipped later/stacks");
    record_and_push("-- ./shipped spin 100");
    must("rm shipped");
    EXPECT_THAT(must("ereport folded --db $DB"), Not(HasSubstr("run_spin")));
    EXPECT_THAT(must("ereport folded --db $DB --no-inline -s later"),
                HasSubstr(";main;run_spin;spin "));
    EXPECT_EQ(must("count \"SELECT count() FROM frames WHERE has(names, 'run_spin')\""), "0\n");
}

TEST_F(FleetOfRealPrograms, TakesAPerfDataOnce) {
    REQUIRE(run("perf record -qN -e cpu-clock -o probe.data true").status == 0, "perf events");
    must(R"(
        perf record -qN --no-bpf-event --buildid-all -e cpu-clock -F 999 --call-graph dwarf stacks spin 100
        ereport import perf.data -o captures/imported.ecap
        cp perf.data copy.data; touch -d yesterday copy.data
        ereport fleet push --delete perf.data --db $DB
        ereport fleet push copy.data --db $DB
        ereport fleet push perf.data captures --db $DB)");
    expect_same({"folded", "folded --by thread"});
    EXPECT_EQ(must("count 'SELECT count() FROM segments'"), "1\n");
}

TEST_F(FleetOfRealPrograms, GetsEachFileThroughOnFile) {
    must(R"(
        printf '#!/bin/sh\nexec ereport fleet push -q "$1" --db $DB\n' >upload; chmod +x upload
        erecord -q -F 999 --rotate 1 --on-file ./upload -o captures/box.ecap -- stacks spin 1500)");
    expect_same({"folded", "info --json | jq .taken"});
}

}  // namespace
}  // namespace test
