#include <gmock/gmock.h>

#include <sstream>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

const std::string kCalls = "syscalls:sys_enter_getppid";
const std::string kThree = " -e page-faults,context-switches," + kCalls;

class Counters : public RecorderTest {
protected:
    Recording of(const std::string& event) const {
        return Recording(sandbox_, "profile.ecap", "--no-inline -e " + event);
    }

    std::string refusal(const std::string& options) const {
        const Outcome outcome = run("erecord " + options + " -- touch ran");
        EXPECT_NE(outcome.status, 0) << options;
        EXPECT_FALSE(std::filesystem::exists(sandbox_.path("ran"))) << options;
        return outcome.err;
    }
};

// The parameter is the backend.
class CountersOf : public Counters, public ::testing::WithParamInterface<std::string> {
protected:
    static std::string erecord() { return "erecord --max-overhead 100 --backend " + GetParam(); }
};

TEST_P(CountersOf, TotalsAreTheKernelsAtTheDefaultRate) {
    double faults = 0;
    double switches = 0;
    std::istringstream(must(erecord() + kThree + " -- counted 20000 1000 100000")) >> faults >>
        switches;
    ASSERT_GE(faults, 20000);
    EXPECT_NEAR(of("page-faults").count(""), faults, faults * 0.05);
    EXPECT_NEAR(of("context-switches").count(""), switches, switches * 0.05);
    EXPECT_NEAR(of(kCalls).count(""), 100000, 5000);
}

// Each CPU may be off by a period at either end of a function.
TEST_P(CountersOf, APeriodSplitsEventsAmongTheirCallers) {
    must(erecord() + " -c 40 -e faults:u," + kCalls +
         " --map-size ring=64M -- counted 8000 0 8000");
    const Recording faults = of("page-faults:u");
    EXPECT_NEAR(faults.count(kToMain + "most;touch$"), 6000, 300) << faults.show();
    EXPECT_NEAR(faults.count(kToMain + "rest;touch$"), 2000, 300) << faults.show();
    EXPECT_NEAR(of(kCalls).count(kToMain + "most;call;"), 6000, 300);
}

TEST_P(CountersOf, AnAttachLeavesOutTheNeighbours) {
    must(R"(
        mkfifo go
        (read -r <go; exec counted 0 0 300) & target=$!
        )" +
         erecord() + " -c 1 -e " + kCalls + R"( --map-size ring=64M -p $target & recorder=$!
        await test -s profile.ecap
        counted 0 0 100
        echo >go
        wait $recorder)");
    EXPECT_EQ(of(kCalls).count(""), 300);
}

// Both count nanoseconds here, so their quotient is 1.
TEST_P(CountersOf, HardwareGiveInstructionsPerCycle) {
    must("LD_PRELOAD=$WORKLOADS/clock_as_pmu.so " + erecord() +
         " -c 2000000 -e cycles,instructions -- counted 0 0 0 1200");
    EXPECT_TRUE(of("cycles").all(";compute$", kToMain + "(most|rest);compute$", 100e6));
    const std::string near_one = R"((0\.9|1\.0)[0-9]*)";
    EXPECT_THAT(must("ereport top --no-inline"),
                AllOf(ContainsRegex(near_one + " instructions per cycle"),
                      ContainsRegex(near_one + " +compute ")));
    EXPECT_THAT(must("ereport top --json --no-inline --limit 1"),
                ContainsRegex("\"self_ipc\": " + near_one));
}

FOR_EACH(CountersOf, "bpf", "perf");

TEST_F(Counters, ThePerfBackendKeepsWhatFollowsTheLastSample) {
    EXPECT_THAT(must("erecord --backend perf -c 1000 -e " + kCalls + " -- counted 0 0 600 2>&1"),
                HasSubstr("600 of the 600 " + kCalls + " have no stack"));
    EXPECT_EQ(of(kCalls).count(R"(^\[unsampled\])"), 600);
}

TEST_F(Counters, OldKernelsKeepTotalsAndStacks) {
    must(
        "ERECORD_TEST_KERNEL_LACKS=bpf_loop,bpf_tail_call erecord --backend bpf -c 100 -e faults," +
        kCalls + " --max-overhead 100 -- counted 8000 0 8000");
    EXPECT_NEAR(of("page-faults").count(kToMain + "(most|rest);touch$"), 8000, 400);
    EXPECT_NEAR(of(kCalls).count(kToMain + "(most|rest);call;"), 8000, 400);
}

TEST_F(Counters, ReachEveryOutput) {
    const std::string record = "erecord --max-overhead 100 -c 1 -e cpu," + kCalls;
    must(record + " -o before.ecap -- counted 0 0 100\n" + record + " -- counted 0 0 400");
    const std::string event = " -e " + kCalls;
    EXPECT_THAT(must("ereport top" + event), HasSubstr("400 samples, 400 " + kCalls));
    EXPECT_THAT(must("ereport top --json" + event), HasSubstr("\"total_events\": 400"));
    EXPECT_THAT(must("ereport tree" + event), ContainsRegex("75.0% .*most"));
    EXPECT_THAT(must("ereport info"), HasSubstr("400 " + kCalls));
    EXPECT_THAT(must("ereport diff before.ecap profile.ecap" + event), HasSubstr("+300.0%"));
    EXPECT_THAT(must("ereport pprof -o p.gz" + event + "; gunzip <p.gz"), HasSubstr(kCalls));
    EXPECT_EQ(must("ereport sqlite -o p.db\n"
                   "sqlite3 p.db 'SELECT event, sum(events) FROM counters GROUP BY 1'"),
              kCalls + "|400\n");
    EXPECT_THAT(run("ereport top -e cycles").err,
                AllOf(HasSubstr("holds no cycles"), HasSubstr(kCalls)));
}

TEST_F(Counters, AreListedWithoutLeavingAMount) {
    EXPECT_THAT(must("grep -c tracefs /proc/mounts >before || true\n"
                     "erecord -e list\n"
                     "{ grep -c tracefs /proc/mounts || true; } | cmp - before"),
                AllOf(ContainsRegex("\npage-faults +Software"),
                      ContainsRegex("\nsched:sched_switch +Tracepoint")));
}

TEST_F(Counters, ThatCannotBeRecordedAreRefusedBeforeTheCommandRuns) {
    for (const auto& [options, reason] : {
             std::pair{"-e page-fault", "there is no event 'page-fault'"},
             {"-e ../sched:sched_switch", "there is no event"},
             {"-e page-faults:p", "may end in :u or :k"},
             {"-e sched:none", "this kernel has no tracepoint 'sched:none'"},
             {"-e faults -c 0", "not a whole number from 1"},
             {"-e faults -c 10k", "not a whole number from 1"},
             {"-e faults -c 5 -F 5", "-c and -F exclude each other"},
             {"-c 5", "-c needs a counter"},
         }) {
        EXPECT_THAT(refusal(options), HasSubstr(reason));
    }
}

}  // namespace
}  // namespace test
