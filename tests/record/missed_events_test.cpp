#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::HasSubstr;

// The parameter is a way to unwind, or the perf backend.
class MissedEvents : public RecorderTest, public ::testing::WithParamInterface<std::string> {
protected:
    Recording shuffle(int seed, int steps) const {
        return record(
            fmt::format("set +m; erecord -F 1999 {} {} -- shuffle_alpha $WORKLOADS {} {} 2>said",
                        GetParam() == "perf" ? "--backend" : "--unwind", GetParam(), seed, steps));
    }

    static void expect_only_stacks_that_can_exist(const Recording& recording) {
        const std::string plugin = "host_alpha;twin_run;alpha_work|host_beta;twin_run;beta_work";
        EXPECT_TRUE(recording.all(
            "^shuffle_[a-z]+;[^[].*" + kInSpin,
            fmt::format("{}(take_step;|swap_unseen;)?in_[a-z]+;(({});)?spin", kToMain, plugin), 0));
        // Nor may a part of one be impossible.
        const std::string impossible =
            "host_alpha.*beta|host_beta.*alpha|^shuffle_alpha.*;in_beta|"
            R"(^shuffle_beta.*;in_alpha|\[jit)";
        EXPECT_EQ(recording.count(impossible), 0) << recording.show(impossible);
    }
};

TEST_P(MissedEvents, CodeThatIsTheSameBeforeAndAfterIsNotTrustedInBetween) {
    const Recording recording = shuffle(0, 0);
    EXPECT_THAT(sandbox_.read("said"), HasSubstr("events were missed"));
    expect_only_stacks_that_can_exist(recording);
    // It is due 440, and would get 200 more with those of beta.
    EXPECT_GE(recording.count(kToMain + ".*host_alpha;twin_run;alpha_work;spin"), 300);
    EXPECT_LE(recording.count("alpha_work"), 540) << recording.show();
    // Only BPF's samples prove that no exec was missed.
    if (GetParam() != "perf") {
        EXPECT_GE(recording.count(kToMain + "(swap_unseen;)?in_alpha;spin"), 130)
            << recording.show();
    }
}

TEST_P(MissedEvents, RandomLoadsExecsAndPausesGiveNoStackThatCannotExist) {
    const char* asked = std::getenv("ERECORD_TEST_SEEDS");
    double whole = 0;
    int with_gaps = 0;
    for (int seed = 1; seed <= (asked ? std::stoi(asked) : 3); ++seed) {
        SCOPED_TRACE(fmt::format("seed {}", seed));
        const Recording recording = shuffle(seed, 300);
        expect_only_stacks_that_can_exist(recording);
        whole += recording.count(kToMain + ".*_work;spin");
        with_gaps += sandbox_.read("said").find("events were missed") != std::string::npos;
    }
    EXPECT_GE(whole, 500);
    EXPECT_GE(with_gaps, 2);
}

FOR_EACH(MissedEvents, "recorder", "kernel", "perf");

class Strangers : public RecorderTest {};

TEST_F(Strangers, ThatTakeADescendantsPidInAGapGetNoSignal) {
    REQUIRE(run("taskset -c 0 true && taskset -c 1 true").status == 0, "CPUs 0 and 1");
    // The stranger's fork is lost with CPU 0's events, and its exec on CPU 1 is seen.
    const Outcome outcome = run(R"sh(
        set +m; mkfifo go
        erecord -- sh -c 'read x <go; sh -c "echo \$\$ >pid"; touch gone; exec sleep 60' &
        recorder=$!
        await test -s profile.ecap
        kill -STOP $recorder; echo >go; await test -e gone
        taskset -c 0 crowd mappings 3000 0
        taskset -c 0 launch as_pid $(<pid) taskset -c 1 sleep 60 &
        await runs $(<pid) sleep
        kill -CONT $recorder; kill -TERM $recorder; wait $recorder
        runs $(<pid) sleep && kill -USR2 $(<pid); wait $!; echo $?)sh");
    EXPECT_THAT(outcome.err, HasSubstr("events were missed"));
    EXPECT_EQ(outcome.out, std::to_string(128 + SIGUSR2) + "\n") << outcome;
}

class ManyMappings : public RecorderTest {};

// bench/mappings_compare.py measures what they cost.
TEST_F(ManyMappings, ThatKeepChangingLeaveStacksWhole) {
    const Recording recording = record("erecord -F 999 -- crowd mappings 20000 1000");
    EXPECT_EQ(recording.lost(), 0);
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "run_mappings;spin", 300));
}

class Paths : public RecorderTest {
protected:
    void expect_named_under_p(const std::string& name) const {
        SCOPED_TRACE(name);
        const Recording recording = record(fmt::format(R"(
            rm -f profile.ecap; name={}
            cp $WORKLOADS/alpha "$name"
            ln -sf "$name" link
            ./link 60000 &
            await runs $! link
            record_for_cpu_ms 150 $! -F 999)",
                                                       name));
        EXPECT_TRUE(recording.all(kInSpin, kToMain + "twin_run;alpha_work;spin", 80));
    }
};

TEST_F(Paths, ThatProcSpellsAmbiguouslyAreNamed) {
    expect_named_under_p(R"($'a\nb')");
    expect_named_under_p(R"('c\012d')");
    expect_named_under_p(R"($'e\n\\012f')");
    expect_named_under_p("'g (deleted)'");
}

TEST_F(Paths, OfAMemfdThatIsStillEmptyAreJitCode) {
    const Recording recording = record("erecord -F 999 -- oddities late_memfd 200");
    EXPECT_GE(recording.count(R"(;\[jit:[0-9]+\]\+0x)"), 100) << recording.show();
    EXPECT_EQ(recording.count("memfd:"), 0) << recording.show();
}

// A relative path would hang the dynamic linker of glibc 2.41 in such a folder.
TEST_F(Paths, ThatAreTooLongForAnEventAreNoJitCode) {
    const Recording recording = record(R"(
        top=$PWD; name=$(printf %0250d 0)
        (for i in {1..20}; do mkdir $name; cd $name; done
         cp $WORKLOADS/{alpha,beta}.so .
         erecord -F 999 -o $top/profile.ecap -- plugins 1 300 /proc/self/cwd/{alpha,beta}.so)
        rm -r $name)",
                                       "--no-inline -s $BUILD/workloads");
    EXPECT_EQ(recording.count(R"(\[jit)"), 0) << recording.show();
    EXPECT_GE(recording.count(kToMain + "host_alpha;twin_run;alpha_work;spin"), 100)
        << recording.show();
}

}  // namespace
}  // namespace test
