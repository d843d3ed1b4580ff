#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "tests/support/recording.h"
#include "tests/support/wait_report.h"

namespace test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class WaitCauses : public RecorderTest {};

TEST_F(WaitCauses, EqualAServersOwnClock) {
    const std::string own = must("erecord -e waits -- stalls");
    const WaitReport report(sandbox_);
    for (const auto& [function, cause] : {std::pair{"for_lock", "lock"},
                                          {"for_condition", "condition"},
                                          {"for_disk", "disk"},
                                          {"for_page_fault", "page fault"},
                                          {"for_network", "network"},
                                          {"for_pipe", "pipe"},
                                          {"for_sleep", "sleep"},
                                          {"for_child", "child"},
                                          {"for_polling", "polling for work"},
                                          {"for_cpu", "run queue"}}) {
        report.expect_own_clock(function, cause, own.substr(own.find(function)));
        EXPECT_EQ(report.row(function, cause)["idle"], function == std::string("for_polling"))
            << function;
    }
}

TEST_F(WaitCauses, OneLongLockWaitHeadsThousandsOfNaps) {
    record("erecord --off-cpu -- stalls for_lock for_sleep");
    EXPECT_NEAR(WaitReport(sandbox_).row("for_sleep", "sleep")["count"], 3000, 300);
    const WaitReport report(sandbox_, "--min-wait 100ms");
    const nlohmann::json& first = report.rows().at(0);
    EXPECT_EQ(first["name"], "for_lock") << report.text();
    EXPECT_EQ(first["count"], 1);
    EXPECT_EQ(first["longest"]["lock"], "table_lock");
    EXPECT_EQ(first["longest"]["ended"]["function"], "rebuild_table");
    EXPECT_THAT(must("ereport waits --min-wait 100ms profile.ecap"),
                ContainsRegex("ENDED BY\n[^\n]*lock: table_lock +for_lock[^\n]*rebuild_table"));
}

TEST_F(WaitCauses, ReachEveryOutputAndFilter) {
    must("erecord -e waits -- stalls for_lock for_pipe");
    EXPECT_THAT(must("ereport waits --by lock profile.ecap"), ContainsRegex(" 20 .*table_lock"));
    EXPECT_THAT(must("ereport top --off-cpu --by cause profile.ecap"), HasSubstr("pipe"));
    const Recording locked(sandbox_, "profile.ecap", "--off-cpu --cause lock");
    EXPECT_GT(locked.count(";for_lock;"), 0);
    EXPECT_EQ(locked.count(";for_pipe;"), 0);
    const Recording holders(sandbox_, "profile.ecap", "-e wakeups --cause lock");
    EXPECT_GT(holders.count(";rebuild_table;"), 0.9 * holders.count("")) << holders.show();
    EXPECT_THAT(must("ereport pprof --by lock -o p.pb.gz profile.ecap; zcat p.pb.gz"),
                HasSubstr("table_lock"));
    EXPECT_EQ(must(R"(ereport sqlite -o p.db profile.ecap
                      sqlite3 p.db "select cause, lock from ended_waits order by longest_ns desc" >rows
                      grep -m 1 -v ^condition rows)"),
              "lock|table_lock\n");
}

TEST_F(WaitCauses, ThatOutlastAFileKeepTheirStart) {
    must(R"(mkdir files; erecord -e waits --rotate 1s -o files/w.ecap -- sleep 1.5
            for file in files/*; do cp "$file" profile.ecap; done)");
    const nlohmann::json longest = WaitReport(sandbox_, "--cause sleep").rows().at(0)["longest"];
    EXPECT_LT(longest["start_s"], -0.2);
}

TEST_F(WaitCauses, ThatAreCutOffAreToldOf) {
    must(R"(sleep 600 & erecord -e waits -p $! & recorder=$!
            has_waits() { [[ $(ereport folded -e waits) ]]; }
            await has_waits; kill -KILL $recorder)");
    EXPECT_THAT(run("ereport waits").err, HasSubstr("are in no row"));
}

TEST_F(WaitCauses, HaveNoWakersWhereNoneAreWanted) {
    for (const std::string option : {"--no-wakers", "--waker-threshold 1m"}) {
        must("erecord -e waits " + option + " -- stalls for_pipe");
        EXPECT_THAT(WaitReport(sandbox_).row("for_pipe", "pipe")["wakers"], ::testing::IsEmpty());
    }
}

}  // namespace
}  // namespace test
