#include <gmock/gmock.h>

#include <fstream>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// A shell whose child and grandchild each run a twin once they are told to.
const std::string kFamily = R"(
    mkfifo go_alpha go_beta
    sh -c '(: >a; read x <go_alpha; exec alpha 200) &
           ( (: >b; read x <go_beta; exec beta 200); true) & wait' & parent=$!
    await test -e a -a -e b
)";

class Children : public RecorderTest, public ::testing::WithParamInterface<std::string> {
protected:
    static std::string erecord() { return "erecord -F 999 --backend " + GetParam() + " "; }
};

TEST_P(Children, ThatAlreadyRunAreRecordedToAnyDepthAndNoStranger) {
    const Recording recording = record(kFamily + "stacks spin 60000 &\n" + erecord() + R"( \
        -p $parent --children 2>err &
        await test -s profile.ecap
        echo >go_alpha; echo >go_beta
        wait $!)");
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 130));
    EXPECT_TRUE(recording.all("beta_work", kToMain + "twin_run;beta_work", 130));
    EXPECT_EQ(recording.count("^stacks;"), 0);
    EXPECT_THAT(sandbox_.read("err"), AllOf(HasSubstr("found 4 running"), Not(HasSubstr("left"))));
    EXPECT_THAT(must("ereport info"), ContainsRegex("pid [0-9]+ with descendants"));
}

TEST_P(Children, ThatAreBornDuringTheStartAreEachRecordedOnce) {
    // The children starve the recorder, and perf's ring takes the ticks of other processes too.
    const std::string ring =
        GetParam() == "perf" ? "--map-size ring=256M " : "--map-size ring=64M ";
    // They share the CPUs in slices of about a tick, so a briefer spin now and then meets none.
    const Recording recording =
        record("family breeding 12 >children & parent=$!\n" + erecord() + ring +
               R"(-p $parent --children &
        await test -s profile.ecap
        touch stop
        wait $!
        ereport sqlite -o profile.db)");
    EXPECT_EQ(must("sqlite3 profile.db \"SELECT count(DISTINCT pid) FROM samples WHERE stack_id IN "
                   "(SELECT stack_id FROM stack_frames WHERE function = 'spin')\""),
              sandbox_.read("children"));
    const double due = 12 * std::stod(sandbox_.read("children"));
    EXPECT_TRUE(recording.all(";spin$", kToMain + "run_breeding;spin", 0.7 * due));
    EXPECT_LT(recording.count(kInSpin), 1.3 * due + 10);
}

FOR_EACH(Children, "bpf", "perf");

class RunningChildren : public RecorderTest {};

TEST_F(RunningChildren, AreCountedAtTheStartWhenLeftOutAndBlamedForNoSamples) {
    const Outcome outcome = run(kFamily + R"(
        erecord -F 1 -p $parent --duration 1m 2>err &
        await grep -q 'left out' err
        kill -INT $!; wait $!)");
    ASSERT_EQ(outcome.status, 0) << outcome;
    const std::string notice = "3 running descendants are left out; add --children";
    EXPECT_THAT(sandbox_.read("err"), AllOf(HasSubstr("warning: " + notice),
                                            HasSubstr("none; " + notice), Not(HasSubstr("-F"))));
    EXPECT_THAT(must("ereport info"), HasSubstr(notice));
}

TEST_F(RunningChildren, NeverIncludeTheRecorderOrItsCommand) {
    const Recording recording = record("erecord -F 999 -p $$ --children -- alpha 100");
    EXPECT_EQ(recording.count("^(erecord|alpha);"), 0) << recording.show();
}

TEST_F(RunningChildren, AreFoundThroughTheProcOfAnOuterPidNamespace) {
    sandbox_.write("inside", "source $SRC/tests/support/prelude.sh" + kFamily + R"(
        erecord -F 999 -p $parent --children &
        await test -s profile.ecap
        echo >go_alpha; echo >go_beta
        wait $!)");
    EXPECT_TRUE(record("unshare --pid --fork bash -e inside")
                    .all("beta_work", kToMain + "twin_run;beta_work", 130));
}

class PidLists : public RecorderTest {};

TEST_F(PidLists, MeanTheSameHoweverTheyAreTyped) {
    for (const std::string list :
         {"-p $a $b $c -- true", "-p $a $b $c true",
          R"sh(-p "$(printf '%s\n' $a $b $c)" -- true)sh", "-p $a, $b, $c, -q -- true",
          "--pid=$a $b -p $c $a -- true", "-qp$a ' '$b,$c --duration 0.01"}) {
        EXPECT_EQ(must("sleep 60 & a=$!; sleep 60 & b=$!; sleep 60 & c=$!\n"
                       "erecord --backend perf " +
                       list + "\nereport info | grep -c \"pid $a,$b,$c\\$\""),
                  "1\n")
            << list;
    }
}

TEST_F(PidLists, LeaveACommandItsNumbers) {
    EXPECT_EQ(must("erecord -q --backend perf -p $$ echo -p 1 2"), "-p 1 2\n");
    EXPECT_EQ(must("erecord -q --backend perf echo -p 1 2"), "-p 1 2\n");
    EXPECT_EQ(run("erecord --backend perf -p $$ -- 4194303").status, 127);
}

TEST(WrongTargets, AreRefusedWithTheCauseAndTheNextStep) {
    const Sandbox sandbox;
    const std::pair<std::string, std::string> cases[] = {
        {"-p", "no pid given"},
        {"-p ''", "no pid given"},
        {"-p $' ,\\n'", "no pid given"},
        {"-p -- true", "no pid given"},
        {"-p --children", "no pid given"},
        {"-p $$ ''", "no pid given"},
        {"-p $$ 0", "'0' is not a pid"},
        {"-p nginx", "--name nginx"},
        {"--children", "nothing to record"},
        {"--name ' '", "no pattern given"},
        {"--name '*zqzqzq*'", "not a glob"},
        {"--name zqzqzq-journald-x", "write 'zqzqzq-journald'"},
        {"--name zqzqzq -p $$", "-p and --name exclude each other"},
        {"--unit ''", "nothing given"},
        {"--unit zqa,zqb", "takes one"},
        {"--container $'zqa\\nzqb'", "takes one"},
    };
    for (const auto& [options, cause] : cases) {
        const Outcome outcome = sandbox.run("erecord --duration 0.1 " + options);
        EXPECT_EQ(outcome.status, 125) << options << outcome;
        EXPECT_THAT(outcome.err, AllOf(HasSubstr(cause), HasSubstr("hint: "))) << options;
    }
}

// $name is one that no other process has.
const std::string kName = "name=zq$$z\n";

// The perf backend samples every process to find the names, so it is tried only in a guest.
std::vector<std::string> backends_for_names() {
    std::string words;
    std::getline(std::ifstream("/proc/cmdline"), words);
    return words.find("erecord_guest=1") == std::string::npos
               ? std::vector<std::string>{"bpf"}
               : std::vector<std::string>{"bpf", "perf"};
}

class Names : public Children {
protected:
    // Records while the script runs.
    Recording record_name(const std::string& before, const std::string& options,
                          const std::string& script) const {
        return record(kName + before + "\n" + erecord() + options + R"( 2>err & recorder=$!
            await test -s profile.ecap
            )" + script +
                      "\nkill -INT $recorder; wait $recorder");
    }
};

TEST_P(Names, MatchNowAndLaterWithDescendantsAndNothingElseIsStored) {
    const std::string before = R"(
        ln -s /bin/sh $name-now; ln -s $WORKLOADS/beta $name-later-and-too-long
        cp $WORKLOADS/stacks stranger; mkfifo go done
        ./$name-now -c '(: >ready; read x <go; alpha 100; echo >done); true' &
        await test -e ready)";
    const Recording recording = record_name(before, "--args --name ^$name'-(now|lat)'", R"(
        echo >go; read x <done
        ./stranger spin 50
        ./$name-later-and-too-long 100 shares 100)");
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 65));
    EXPECT_TRUE(recording.all("beta_work", kToMain + "twin_run;beta_work", 130));
    EXPECT_GE(recording.count("^shares;"), 65);
    EXPECT_THAT(must("zstd -dc profile.ecap"), Not(HasSubstr("stranger")));
    EXPECT_THAT(sandbox_.read("err"), HasSubstr("found 2 running"));
    EXPECT_THAT(must("ereport info"), ContainsRegex(R"(name \^zq[0-9]+z-\(now\|lat\))"));
}

TEST_P(Names, MatchAProcessThatRenamesItselfButNotAThread) {
    const Recording recording = record_name("", "--name ^$name$", "family renamed 300 $name");
    EXPECT_GE(recording.count(kToMain + "run_renamed;spin"), 200) << recording.show();
    EXPECT_EQ(recording.count("as_thread"), 0);
    EXPECT_THAT(sandbox_.read("err"), HasSubstr("no process matches"));
}

TEST_P(Names, BringTheChildrenThatAProcessHadBeforeItsRename) {
    const Recording recording = record_name("", "--name ^$name$", R"(bash -c "alpha 600000 &
        printf $name > /proc/\$\$/comm
        until ereport folded 2>/dev/null | grep alpha_work >/dev/null || ((SECONDS > 60)); do sleep 0.3; done
        kill \$!")");
    EXPECT_GT(recording.count("alpha_work;spin"), 0) << recording.show();
}

INSTANTIATE_TEST_SUITE_P(, Names, ::testing::ValuesIn(backends_for_names()),
                         [](const auto& mode) { return mode.param; });

class NamesInBpf : public RecorderTest {};

TEST_F(NamesInBpf, GiveBriefProcessesTheirFullShare) {
    const Recording recording = record(kName + R"(ln -s $WORKLOADS/alpha $name
        erecord -F 999 --name ^$name$ -- launch repeat 200 ./$name 3)");
    EXPECT_GE(recording.count(kToMain + "twin_run;alpha_work;spin"), 0.8 * 200 * 3);
}

TEST_F(NamesInBpf, NeverMatchTheRecorder) {
    const Outcome outcome = run(kName + R"(ln -s $(command -v erecord) $name
        ./$name -F 999 --name ^$name$ -- alpha 50)");
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(Recording(sandbox_).samples(), 0);
    EXPECT_THAT(outcome.err, HasSubstr("none; no process had a matching name"));
}

TEST_F(NamesInBpf, HaveTheirWaitsAndTheirDescendantsInEachRotatedFile) {
    must(kName + R"(ln -s /bin/sh $name; mkdir out
        ./$name -c 'sleep 60; true' & await pgrep -P $! sleep
        erecord --off-cpu --rotate 200ms -o out/a.ecap --name ^$name$ --name zq-other &
        has_two() { set -- out/*.ecap; (($# > 1)); }
        await has_two
        kill -INT $!; wait $!)");
    EXPECT_THAT(must("set -- out/*.ecap; ereport folded --off-cpu $2"),
                AllOf(ContainsRegex("(^|\n)sleep;"), ContainsRegex("(^|\n)zq[0-9]+z;"),
                      Not(HasSubstr("bash;"))));
}

class Hints : public RecorderTest {
protected:
    std::string summary_for_idle_target(const std::string& options) const {
        return must(
            "sleep 60 & await grep -q '(sleep) S' /proc/$!/stat\n"
            "erecord -p $! " +
            options + " 2>&1");
    }
};

TEST_F(Hints, TellAnIdleTargetFromABriefRecording) {
    EXPECT_THAT(summary_for_idle_target("--duration 200ms"),
                AllOf(HasSubstr("idle; --off-cpu shows"), Not(HasSubstr("-F"))));
    EXPECT_THAT(summary_for_idle_target("--duration 200ms --off-cpu"),
                HasSubstr("next:   ereport --off-cpu profile.ecap"));
    EXPECT_THAT(summary_for_idle_target("--duration 10ms -F 1"), HasSubstr("raise -F"));
}

TEST_F(Hints, NameAllFilesOfASeriesAndNoOthers) {
    const std::string rotate = R"(
        erecord --backend perf --rotate 100ms -o "$out" -- bash -c '
            until set -- "${0%.ecap}"-*.ecap; (($# > 1)); do sleep 0.05; done' "$out" 2>&1)";
    EXPECT_THAT(must("mkdir rot; out=rot/a.ecap" + rotate), HasSubstr("next:   ereport rot/\n"));
    EXPECT_THAT(must("out='rot/b c.ecap'" + rotate),
                HasSubstr("next:   ereport 'rot/b c-'[0-9]*Z.ecap\n"));
}

}  // namespace
}  // namespace test
