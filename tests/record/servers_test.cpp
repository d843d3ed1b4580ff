#include <gmock/gmock.h>

#include "tests/support/recording.h"
#include "tests/support/wait_report.h"

namespace test {
namespace {

class RunningServers : public RecorderTest {
protected:
    // One command records it whole: its samples add up to the CPU time that /proc gives it.
    Recording expect_whole_recording(const std::string& server) const {
        Recording recording = record(
            "source $SRC/tests/record/servers.sh\n"
            "trap 'stop_server; end_jobs' EXIT\n"
            "start_" +
            server + "\nrecord_server 1500 -F 999 -p $server --children");
        const double due = std::stod(sandbox_.read("cpu_ms"));
        EXPECT_NEAR(recording.samples(), due, 0.2 * due);
        EXPECT_EQ(recording.count("^" + server + ";"), recording.samples());
        EXPECT_GE(recording.number("/stacks/complete"), 0.99 * recording.samples())
            << recording.show("incomplete");
        EXPECT_EQ(recording.lost(), 0);
        return recording;
    }
};

TEST_F(RunningServers, PostgresWithALockedTable) {
    REQUIRE(run("ls /usr/lib/postgresql/*/bin/pgbench").status == 0, "postgresql");
    must(R"(source $SRC/tests/record/servers.sh
            trap 'stop_server; end_jobs' EXIT
            start_postgres
            erecord -e waits -p $server --children & recorder=$!
            await test -s profile.ecap
            psql -c 'begin; lock table pgbench_history; select pg_sleep(1); commit'
            await psql -c 'begin; lock table pgbench_history; commit'
            kill -INT $recorder; wait $recorder)");
    const WaitReport report(sandbox_, "--min-wait 300ms");
    const nlohmann::json& first = report.rows().at(0);
    EXPECT_EQ(first["cause"], "lock") << report.text();
    // Its deadlock timer cuts each wait in pieces, and most clients queue behind the first.
    EXPECT_GT(WaitReport(sandbox_).row("LockRelationOid", "lock")["total_ns"], 0.8e9);
    const Recording holders(sandbox_, "profile.ecap", "-e wakeups --cause lock");
    EXPECT_GT(holders.count(";LockReleaseAll;"), 0) << holders.show();
}

TEST_F(RunningServers, PostgresUnderPgbench) {
    REQUIRE(run("ls /usr/lib/postgresql/*/bin/pgbench").status == 0, "postgresql");
    const Recording recording = expect_whole_recording("postgres");
    EXPECT_GT(recording.count(";PostmasterMain;.*;PostgresMain;"), 0.8 * recording.samples())
        << recording.show();
}

TEST_F(RunningServers, NginxWithWorkers) {
    REQUIRE(run("command -v nginx && command -v wrk").status == 0, "nginx and wrk");
    const Recording recording = expect_whole_recording("nginx");
    EXPECT_GT(recording.count(";ngx_process_events_and_timers;"), 0.9 * recording.samples())
        << recording.show();
}

}  // namespace
}  // namespace test
