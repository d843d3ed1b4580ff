#include <gmock/gmock.h>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Options : public RecorderTest {};

TEST_F(Options, DefaultsTo99HzAndAPrivateFileWithASummary) {
    const Outcome outcome = run("umask 0; erecord -- stacks spin 1000");
    ASSERT_EQ(outcome.status, 0) << outcome;
    const Recording recording(sandbox_);
    EXPECT_EQ(recording.number("/frequency_hz"), 99);
    EXPECT_NEAR(recording.samples(), 99, 30);
    EXPECT_EQ(recording.text("/clean_end"), "true");
    EXPECT_GT(recording.number("/recorder/cpu_s"), 0);
    EXPECT_GT(recording.number("/recorder/bpf_cpu_s"), 0);
    EXPECT_EQ(must("stat -c %a profile.ecap"), "600\n");
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("profile.ecap"), HasSubstr("complete"),
                      HasSubstr(recording.text("/samples") + " samples"), HasSubstr("ereport")));
}

TEST_F(Options, RecordsOnlyTheTarget) {
    const Recording recording = record("beta 60000 & erecord -F 999 -- alpha 300");
    EXPECT_GE(recording.count("^alpha;"), 200);
    EXPECT_EQ(recording.count("beta"), 0) << recording.show();
    EXPECT_THAT(must("zstd -dc profile.ecap"), Not(HasSubstr("workloads/beta")));
}

TEST_F(Options, TheCommandKeepsItsStreamsAndGetsNothingOfTheRecorders) {
    const std::string command =
        "sh -c 'cat; echo err >&2; ls /proc/self/fd; grep -E \"^Sig(Blk|Ign)\" /proc/self/status; "
        "ulimit -n; ulimit -l; nice'";
    const Outcome plain = run("ulimit -Sn 900; echo in | " + command);
    const Outcome recorded = run("ulimit -Sn 900; echo in | erecord -q -- " + command);
    EXPECT_EQ(recorded.out, plain.out);
    EXPECT_EQ(recorded.err, "err\n");
}

TEST_F(Options, MovesAnEarlierCaptureAside) {
    must("echo earlier >out.ecap; echo earliest >out.ecap.old; erecord -o out.ecap -- true");
    EXPECT_EQ(sandbox_.read("out.ecap.old"), "earlier\n");
    EXPECT_EQ(Recording(sandbox_, "out.ecap").text("/clean_end"), "true");
}

TEST_F(Options, WritesToStandardOutputWhichTheCommandCannotSpoil) {
    const Recording recording = record(
        "erecord -F 999 -o - -- sh -c 'echo noise; stacks spin 200' | cat >profile.ecap\n"
        "ereport check profile.ecap");
    EXPECT_GE(recording.count(";spin"), 130);
}

TEST_F(Options, WritesToStandardOutputByItsPath) {
    EXPECT_GE(record("erecord -F 999 -o /dev/stdout -- stacks spin 200 | cat >profile.ecap")
                  .count(kInSpin),
              130);
}

TEST_F(Options, CanBeStoppedWhileAFifoHasNoReader) {
    const Outcome outcome =
        run("mkfifo pipe; sleep 60 &\n"
            "timeout --preserve-status --kill-after 20 1 erecord -p $! -o pipe");
    EXPECT_NE(outcome.status, 128 + SIGKILL) << outcome;
    EXPECT_NE(outcome.status, 0) << outcome;
}

TEST_F(Options, WritesToADeviceWithoutMovingIt) {
    EXPECT_EQ(must("mknod null c 1 3; erecord -o null -- true; stat -c %F null*"),
              "character special file\n");
}

TEST_F(Options, GivesTheFileToTheUserWhoRanSudo) {
    EXPECT_EQ(must("SUDO_UID=1234 SUDO_GID=567 erecord -- true; stat -c %u:%g profile.ecap"),
              "1234:567\n");
}

TEST_F(Options, RunsTheCommandAsAnotherUser) {
    const Recording recording = record(R"(share stacks
        erecord -F 999 --user nobody -- sh -c '{ id -u; id -G; } >ids; ./stacks spin 200')");
    EXPECT_EQ(sandbox_.read("ids"), must("id -u nobody; id -G nobody"));
    EXPECT_GE(recording.count(kToMain + "run_spin;spin"), 130);
}

TEST_F(Options, SamplesOnlyTheListedCpus) {
    REQUIRE(run("taskset -c 0 true && taskset -c 1 true").status == 0, "CPUs 0 and 1");
    const Recording recording = record(
        "erecord -F 999 -C 1 -- sh -c 'taskset -c 0 alpha 200 & taskset -c 1 beta 200; wait'");
    EXPECT_EQ(recording.count("alpha_work"), 0);
    EXPECT_GE(recording.count("beta_work"), 130);
}

TEST_F(Options, CarriesLabelsIntoPprofAndSqlite) {
    REQUIRE(has_program("go") && has_program("sqlite3"), "go and sqlite3");
    must("erecord -F 999 --label build=a=b --label région=süd -- stacks spin 50");
    EXPECT_THAT(must("ereport pprof -o p.pb.gz; go tool pprof -tags p.pb.gz"),
                AllOf(HasSubstr("build"), HasSubstr("a=b"), HasSubstr("süd")));
    EXPECT_THAT(must("ereport sqlite -o p.db; sqlite3 p.db .dump"),
                AllOf(HasSubstr("'a=b'"), HasSubstr("'süd'")));
}

TEST_F(Options, AcceptsPerfsFlags) {
    EXPECT_GE(record("erecord -g -z --call-graph dwarf -F999 -v -- stacks spin 200").samples(),
              130);
}

TEST_F(Options, ReadsDurationsInAnyUnitAndCase) {
    for (const std::string duration : {"300ms", "300MS", "0.3", "0.3S"}) {
        const Recording recording = record("sleep 60 & erecord -p $! --duration " + duration);
        EXPECT_GE(recording.number("/duration_s"), 0.29) << duration;
        EXPECT_LT(recording.number("/duration_s"), 3) << duration;
    }
}

TEST_F(Options, ADurationEndsTheRecordingOfACommand) {
    const Outcome outcome = run("erecord -F 999 --duration 500ms -- stacks spin 4000");
    EXPECT_EQ(outcome.status, 128 + SIGTERM) << outcome;
    const Recording recording(sandbox_);
    EXPECT_LT(recording.samples(), 1500) << outcome;
    EXPECT_GT(recording.samples(), 0);
    EXPECT_EQ(recording.text("/clean_end"), "true");
}

TEST(Help, OpensWithExamplesAndNeedsNoTarget) {
    const Sandbox sandbox;
    const std::string help = sandbox.must("erecord --help");
    EXPECT_LT(help.find("erecord -p "), help.find("--max-depth"));
    EXPECT_THAT(sandbox.must("erecord --version"), ContainsRegex("^erecord [0-9]+\\.[0-9]+"));
}

class Attaching : public RecorderTest {};

TEST_F(Attaching, SeesEveryThreadAndLeavesTheTargetRunning) {
    const Recording recording = record(R"(
        stacks threads 60000 3 &
        await has_spun $! 50
        erecord -F 999 -p $! --duration 1s
        kill -0 $!
        ereport sqlite -o profile.db)");
    EXPECT_TRUE(recording.all(";spin$", "^stacks;[^;[]+;[^;]+;thread_main;spin", 50));
    EXPECT_EQ(must("sqlite3 profile.db 'SELECT count(DISTINCT tid) FROM samples'"), "3\n");
}

TEST_F(Attaching, FollowsLaterChildrenAndEndsWithTheLastTarget) {
    const Recording recording = record(R"(
        mkfifo go1 go2
        sh -c 'read x <go1; alpha 200; true' & first=$!
        sh -c 'read x <go2; exec beta 200' & second=$!
        erecord -F 999 -p $first,$second & recorder=$!
        await test -s profile.ecap
        echo >go1; wait $first
        echo >go2; wait $second
        wait $recorder)");
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 130));
    EXPECT_TRUE(recording.all("beta_work", kToMain + "twin_run;beta_work", 130));
}

TEST_F(Attaching, ATrailingCommandOnlySetsHowLong) {
    const Recording recording =
        record("alpha 60000 & await runs $! alpha; erecord -F 999 -p $! -- beta 300");
    EXPECT_GT(recording.count("alpha_work"), 30);
    EXPECT_EQ(recording.count("beta"), 0);
}

class ExitStatus : public RecorderTest {
protected:
    // A refusal names its cause, runs nothing, and leaves an earlier capture as it was.
    Outcome expect_refusal(const std::string& script, int status, const std::string& cause) const {
        SCOPED_TRACE(script);
        Outcome outcome = run("echo earlier >profile.ecap\n" + script);
        EXPECT_EQ(outcome.status, status) << outcome;
        EXPECT_THAT(outcome.err, AllOf(HasSubstr("erecord: "), HasSubstr(cause)));
        EXPECT_EQ(outcome.out, "");
        EXPECT_EQ(sandbox_.read("profile.ecap"), "earlier\n");
        EXPECT_FALSE(exists(sandbox_.path("profile.ecap.old")));
        return outcome;
    }

    void expect_refusal_with_hint(const std::string& script, int status,
                                  const std::string& cause) const {
        EXPECT_THAT(expect_refusal(script, status, cause).err, HasSubstr("hint: ")) << script;
    }
};

TEST_F(ExitStatus, IsTheCommandsOwn) {
    EXPECT_EQ(run("erecord -- sh -c 'exit 7'").status, 7);
    EXPECT_EQ(run("erecord -- sh -c 'kill -USR2 $$'").status, 128 + SIGUSR2);
    EXPECT_EQ(Recording(sandbox_).text("/clean_end"), "true");
}

TEST_F(ExitStatus, TellsAMissingCommandFromOneThatCannotRun) {
    expect_refusal_with_hint("erecord -- no-such-program", 127, "no-such-program");
    expect_refusal_with_hint("touch plain; erecord -- ./plain", 126, "./plain");
    expect_refusal_with_hint("mkdir folder; erecord -- ./folder", 126, "./folder");
}

TEST_F(ExitStatus, Is125ForAMissingPid) {
    expect_refusal_with_hint("erecord -p 4194303", 125, "4194303");
    expect_refusal_with_hint("erecord -p $$,4194303", 125, "4194303");
}

TEST_F(ExitStatus, Is125ForAnUnwritableOutput) {
    expect_refusal_with_hint("erecord -o absent/x.ecap -- echo ran", 125, "absent/x.ecap");
    expect_refusal_with_hint("mkdir folder; erecord -o folder -- echo ran", 125, "folder");
}

TEST_F(ExitStatus, Is125WithoutPrivilege) {
    expect_refusal_with_hint("share erecord; as_nobody ./erecord -p $$ --duration 1", 125, "sudo");
}

TEST_F(ExitStatus, Is125ForWrongUsage) {
    expect_refusal_with_hint("erecord", 125, "");
    const std::pair<std::string, std::string> wrong_options[] = {
        {"--no-such-flag", "--no-such-flag"},
        {"-F 0", "-F"},
        {"-F -5", "-F"},
        {"-F fast", "fast"},
        {"-F 99999999", "99999999"},
        {"--duration soon", "soon"},
        {"--max-depth 0", "--max-depth"},
        {"--unwind sideways", "sideways"},
        {"--label bare", "bare"},
        {"--map-size heap=8", "heap"},
        {"--map-size counts=0", "counts"},
        {"-C 1-", "1-"},
        {"-C 4000", "4000"},
        {"--user no-such-user", "no-such-user"},
        {"-p first", "first"},
    };
    for (const auto& [options, cause] : wrong_options) {
        expect_refusal("erecord " + options + " -- echo ran", 125, cause);
    }
}

class Check : public RecorderTest {};

TEST_F(Check, PassesForRootAndWritesNoCapture) {
    EXPECT_THAT(must("erecord --check"), AllOf(HasSubstr("BPF"), HasSubstr("BTF")));
    EXPECT_FALSE(exists(sandbox_.path("profile.ecap")));
}

// The guests lack most interpreters, so this is where their verifiers see the walkers.
TEST_F(Check, LoadsEveryWalkerForEveryEvent) {
    EXPECT_THAT(must("erecord --check -e cpu,waits,alloc"), ContainsRegex("ok +BPF walkers"));
}

TEST_F(Check, TellsAnOrdinaryUserWhatIsMissing) {
    EXPECT_THAT(run("share erecord; as_nobody ./erecord --check").out,
                ContainsRegex("NO +CAP_BPF.*fix: "));
}

}  // namespace
}  // namespace test
