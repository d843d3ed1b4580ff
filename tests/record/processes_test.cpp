#include <fmt/format.h>
#include <gmock/gmock.h>

#include <sstream>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

// The twins are found by build-id, wherever a test has put them.
const std::string kTwinSymbols = "--no-inline -s $BUILD/workloads/alpha -s $BUILD/workloads/beta";

// Of the 200 that each twin is due.
constexpr double kMostSamples = 130;

// The processes named `process` ran this twin, and no other.
::testing::AssertionResult ran(const Recording& recording, const std::string& process,
                               const std::string& twin) {
    return recording.all("^" + process + ";.*(_work;|;spin$)",
                         kToMain + "twin_run;" + twin + "_work;", kMostSamples);
}

class Mappings : public UnwindModeTest {};

TEST_P(Mappings, SwitchAtAnExecToTheSameAddresses) {
    const Recording recording = record(erecord() + "-- alpha 200 beta 200");
    EXPECT_TRUE(ran(recording, "alpha", "alpha"));
    EXPECT_TRUE(ran(recording, "beta", "beta"));
    EXPECT_GE(recording.count("alpha_work"), 1.6 * recording.count("beta_work") - 60);
}

TEST_P(Mappings, KeepPluginsApartAfterAddressReuse) {
    const Recording recording =
        record(erecord() + "-- plugins 20 40 $WORKLOADS/alpha.so $WORKLOADS/beta.so");
    EXPECT_EQ(recording.count("host_alpha.*beta|host_beta.*alpha"), 0) << recording.show();
    for (const std::string twin : {"alpha", "beta"}) {
        const std::string whole = fmt::format("{0}host_{1};twin_run;{1}_work", kToMain, twin);
        EXPECT_TRUE(recording.all(twin + "_work", whole + R"(|^plugins;\[incomplete\])", 0));
        // Each is due 800. A stack that is cut shows no host, but would tilt the shares.
        EXPECT_GE(recording.count(whole), 600) << recording.show();
        EXPECT_LE(recording.count(twin + "_work"), 960) << recording.show();
    }
}

TEST_P(Mappings, BelongToEachOfTwoProgramsThatGetOnePid) {
    const Recording recording = record(erecord() + "-- launch same_pid 200 alpha beta >pid");
    EXPECT_TRUE(ran(recording, "alpha", "alpha"));
    EXPECT_TRUE(ran(recording, "beta", "beta"));
    EXPECT_THAT(must("ereport folded --pid $(<pid)"),
                ::testing::AllOf(HasSubstr("alpha_work"), HasSubstr("beta_work")));
}

FOR_EACH(Mappings, "recorder", "kernel", "auto");

class Files : public RecorderTest {};

TEST_F(Files, ADeletedBinaryKeepsItsIdentity) {
    const Recording recording = record(R"(
        cp $WORKLOADS/alpha program
        ./program 60000 & target=$!
        await runs $target program
        rm program
        record_for_cpu_ms 250 $target -F 999)",
                                       kTwinSymbols);
    EXPECT_TRUE(ran(recording, "program", "alpha"));
}

TEST_F(Files, AReplacedBinaryKeepsItsIdentity) {
    const Recording recording = record(R"(
        cp $WORKLOADS/alpha program; cp $WORKLOADS/beta next
        ./program 60000 & target=$!
        await runs $target program
        mv next program
        record_for_cpu_ms 250 $target -F 999)",
                                       kTwinSymbols);
    EXPECT_TRUE(ran(recording, "program", "alpha"));
}

TEST_F(Files, ABinaryRewrittenInPlaceIsAnotherBinary) {
    const Recording recording = record(R"(
        cp $WORKLOADS/alpha first; ln first second
        erecord -F 999 -- sh -ec './first 200; cat $WORKLOADS/beta >second; ./second 200')",
                                       kTwinSymbols);
    EXPECT_TRUE(ran(recording, "first", "alpha"));
    EXPECT_TRUE(ran(recording, "second", "beta"));
}

TEST_F(Files, BuildsOfEqualSizeAndTimeAtOnePathStayApart) {
    const Recording recording = record(R"(
        cp $WORKLOADS/{alpha,beta} .; truncate -s 64K alpha beta; touch -d 2020-01-01 alpha beta
        ln -s program first; ln -s program second
        erecord -F 999 -- sh -ec 'cp -p alpha program; ./first 200; cp -p beta program; ./second 200')",
                                       kTwinSymbols);
    EXPECT_TRUE(ran(recording, "first", "alpha"));
    EXPECT_TRUE(ran(recording, "second", "beta"));
}

TEST_F(Files, TouchingAMappedLibraryKeepsStacksWhole) {
    const Recording recording = record(R"(
        cp $WORKLOADS/{alpha,beta}.so .
        erecord -F 999 -- sh -ec '
            plugins 1 400 ./alpha.so ./beta.so & sleep 0.2; touch alpha.so; wait')");
    EXPECT_TRUE(recording.all("host_alpha|alpha_work|alpha.so", kToMain + "host_alpha", 300));
    EXPECT_LE(recording.number("/stacks/incomplete"), 3) << recording.show("incomplete");
}

TEST_F(Files, AProgramInAMemfdIsIdentified) {
    const Recording recording =
        record("erecord -F 999 -- launch memfd $WORKLOADS/alpha 200", kTwinSymbols);
    EXPECT_TRUE(ran(recording, "[^;]+", "alpha"));
}

TEST_F(Files, ABindMountInAPrivateNamespaceHasItsOwnIdentity) {
    const Recording recording = record(R"(
        cp $WORKLOADS/alpha program; ln -s program outside; ln -s program inside
        erecord -F 999 -- sh -ec './outside 200
            unshare --mount sh -ec "mount --bind $WORKLOADS/beta program; ./inside 200"')",
                                       kTwinSymbols);
    EXPECT_TRUE(ran(recording, "outside", "alpha"));
    EXPECT_TRUE(ran(recording, "inside", "beta"));
}

TEST_F(Files, EqualInodeNumbersOnTwoFileSystemsStayApart) {
    sandbox_.write("inside", R"(
        mount -t tmpfs none a; mount -t tmpfs none b
        cp $WORKLOADS/alpha a/first; cp $WORKLOADS/beta b/second; touch -r a/first b/second
        test $(stat -c %i a/first) = $(stat -c %i b/second)
        a/first 200; b/second 200)");
    const Recording recording =
        record("mkdir a b; erecord -F 999 -- unshare --mount sh -e inside", kTwinSymbols);
    EXPECT_TRUE(ran(recording, "first", "alpha"));
    EXPECT_TRUE(ran(recording, "second", "beta"));
}

TEST_F(Files, AProgramInAChrootIsReachedThroughItsOwnRoot) {
    const Recording recording = record(R"(
        mkdir root; cp $WORKLOADS/stacks_static root/jailed
        erecord -F 999 -- chroot root /jailed spin 200)",
                                       "--no-inline -s root");
    EXPECT_TRUE(recording.all(";spin$", kToMain + "run_spin;spin", kMostSamples));
}

// The command stops the recorder, its parent, and lets it go on only when the twin is gone.
TEST_F(Files, AProcessThatHasExitedIsStillUnwound) {
    const Recording recording = record(
        "set +m; erecord -F 999 -- sh -c 'sleep 0.1; kill -STOP $PPID; alpha 50; kill -CONT "
        "$PPID'");
    EXPECT_TRUE(recording.all("^alpha;.*;spin$", kToMain + "twin_run;alpha_work;spin", 20));
}

TEST_F(Files, TheSuccessorOfAFileThatWasNeverSeenDoesNotStandInForIt) {
    const Recording recording = record(R"(
        set +m; cp $WORKLOADS/alpha program; cp $WORKLOADS/beta next
        erecord -F 999 -- sh -c '
            sleep 0.1; kill -STOP $PPID; ./program 50; cat next >program; kill -CONT $PPID')",
                                       kTwinSymbols);
    EXPECT_GE(recording.count("^program;"), 20);
    EXPECT_EQ(recording.count("beta_work"), 0) << recording.show();
}

class PidNamespaces : public RecorderTest {
protected:
    // The script records alpha, and leaves its pid, as the recorder numbers it, in `pid`.
    void expect_pid_as_the_recorder_sees_it(const std::string& script) const {
        EXPECT_TRUE(ran(record(script), "alpha", "alpha"));
        const std::string pid = must("echo $(<pid)'|'$(<pid)");
        EXPECT_EQ(must("ereport sqlite -o p.db\n"
                       "sqlite3 p.db \"SELECT DISTINCT pid, tid FROM samples WHERE comm='alpha'\""),
                  pid);
    }

    void SetUp() override {
        RecorderTest::SetUp();
        // /proc is that of the recorder's namespace, whatever the target's is.
        sandbox_.write("target", "read pid rest </proc/self/stat; echo $pid >pid; exec alpha 200");
    }
};

TEST_F(PidNamespaces, TargetInside) {
    expect_pid_as_the_recorder_sees_it("erecord -F 999 -- unshare --pid --fork sh target");
}

TEST_F(PidNamespaces, BothInside) {
    expect_pid_as_the_recorder_sees_it(
        "unshare --pid --fork --mount-proc erecord -F 999 -- sh target");
}

TEST_F(PidNamespaces, TargetNestedBelowTheRecorders) {
    expect_pid_as_the_recorder_sees_it(
        "unshare --pid --fork --mount-proc erecord -F 999 -- unshare --pid --fork sh target");
}

TEST_F(PidNamespaces, AttachingInside) {
    expect_pid_as_the_recorder_sees_it(R"(
        unshare --pid --fork --mount-proc bash -ec '
            source $SRC/tests/support/prelude.sh
            mkfifo go
            sh -c "read x <go; . ./target" &
            erecord -F 999 -p $! &
            await test -s profile.ecap
            echo >go
            wait $!')");
}

class Identity : public RecorderTest {};

TEST_F(Identity, SurvivesThreadsThatAreBornWhileAttaching) {
    const Recording recording = record(R"(
        oddities pool 200 & target=$!
        has_threads() { (($(ls /proc/$target/task | wc -l) > 3)); }
        await has_threads
        erecord -F 999 -p $target &
        await test -s profile.ecap
        touch stop
        wait $!)");
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "run_pool;spin", 300));
    EXPECT_EQ(must("zstd -dc profile.ecap | protoc -I $SRC --decode ecap.pb.Capture "
                   "format/capture.proto | grep ' serial:' | sort -u | wc -l"),
              "1\n");
}

TEST_F(Identity, HoldsWhenTheRecorderIsInATimeNamespace) {
    REQUIRE(run("unshare --time true").status == 0, "time namespaces");
    const Recording recording = record(
        "unshare --time --fork --monotonic 9000 --boottime 9000 "
        "erecord -F 999 -- alpha 200 beta 200");
    EXPECT_TRUE(ran(recording, "alpha", "alpha"));
    EXPECT_TRUE(ran(recording, "beta", "beta"));
    EXPECT_EQ(recording.lost(), 0);
}

class BriefProcesses : public RecorderTest {};

TEST_F(BriefProcesses, GetTheirFullShareNamedAndWhole) {
    const Recording recording = record("erecord -- launch timed cpu launch repeat 2000 alpha 3");
    EXPECT_GE(recording.samples(), 0.85 * samples_due(99));
    EXPECT_GE(recording.number("/stacks/complete"), 0.99 * recording.samples())
        << recording.show("incomplete");
    EXPECT_LE(recording.count(R"(\[unknown|;alpha\+0x)"), 0.01 * recording.samples());
    EXPECT_GE(recording.count("^alpha;_start;.*;main;twin_run;alpha_work;spin"),
              0.85 * 2000 * 0.003 * 99);
}

// bench/churn_compare.py runs ten times as many, and measures memory too.
TEST_F(BriefProcesses, LeaveNoEntriesOrDescriptorsBehind) {
    const Recording recording = record("erecord -F 999 --map-size pids=1024 -- churn 1000 5 >use");
    EXPECT_EQ(recording.lost(), 0);
    EXPECT_TRUE(recording.all(";last_process;", kToMain + "last_process;spin", 200));
    EXPECT_GE(recording.number("/stacks/complete"), 0.98 * recording.samples())
        << recording.show("incomplete");
    long resident_kib = 0;
    int descriptors_at_a_tenth = 0;
    int descriptors_at_the_end = 0;
    std::istringstream use(sandbox_.read("use"));
    ASSERT_TRUE(use >> resident_kib >> descriptors_at_a_tenth >> resident_kib >>
                descriptors_at_the_end);
    // Files are closed eight at a time. A leak would show as hundreds.
    EXPECT_LE(descriptors_at_the_end, descriptors_at_a_tenth + 10);
}

class FullMaps : public RecorderTest {};

TEST_F(FullMaps, TinyCountsAndStacksLoseNothing) {
    const Recording recording = record(
        "erecord -F 999 --unwind kernel --map-size counts=8 --map-size stacks=8 -- "
        "launch timed cpu recursion tree 1200");
    EXPECT_EQ(recording.lost(), 0);
    EXPECT_TRUE(
        recording.all(";rights_", kToMain + "((left|right);){16}rights_", 0.85 * samples_due(999)));
    EXPECT_EQ(recording.number(recording.element("/maps", "name", "stacks") + "/capacity"), 8);
}

TEST_F(FullMaps, SamplesThatAFullCountsMapRefusesGoThroughTheRing) {
    const Recording recording = record(
        "erecord -F 999 --unwind kernel --map-size counts=8 -- "
        "launch timed cpu stacks threads 50 20");
    EXPECT_EQ(recording.lost(), 0);
    EXPECT_TRUE(recording.all(kInSpin, ";thread_main;spin", 0.85 * samples_due(999)));
    EXPECT_EQ(recording.number(recording.element("/maps", "name", "counts") + "/peak_entries"), 8);
}

TEST_F(FullMaps, TinyRulesLoseNothing) {
    const Recording recording =
        record("erecord -F 999 --unwind kernel --map-size rules=8 -- stacks qsort 400");
    EXPECT_EQ(recording.lost(), 0);
    EXPECT_TRUE(recording.all(";compare$", kToMain + "run_qsort;", 250));
}

TEST_F(FullMaps, AFullRingIsCountedAndItsCureNamed) {
    for (const std::string way : {"recorder", "kernel"}) {
        const Outcome outcome = run("set +m; erecord -F 999 --map-size ring=8K --unwind " + way +
                                    R"( -- launch timed cpu bash -c '
            recorder=$(cut -d" " -f4 /proc/$PPID/stat)
            recursion tree 400 & sleep 0.1; kill -STOP $recorder; recursion tree 400
            kill -CONT $recorder; wait')");
        ASSERT_EQ(outcome.status, 0) << outcome;
        const Recording recording(sandbox_);
        EXPECT_GT(recording.lost(), 100);
        EXPECT_NEAR(recording.number("/taken"), samples_due(999), 0.1 * samples_due(999));
        EXPECT_THAT(outcome.err, ContainsRegex("--map-size ring=[0-9]+"));
    }
    EXPECT_THAT(must("ereport pprof -o p.pb.gz; gzip -dc p.pb.gz"), HasSubstr("lost"));
}

TEST_F(FullMaps, AFullPidsMapIsToldWithItsCure) {
    const Outcome outcome = run(R"(erecord -F 999 --map-size pids=4 -- sh -c '
        for i in 1 2 3 4 5 6 7 8; do alpha 100 & done; wait')");
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_GT(Recording(sandbox_).count("alpha_work"), 0);
    EXPECT_THAT(outcome.err, ContainsRegex("--map-size pids=[0-9]+"));
}

}  // namespace
}  // namespace test
