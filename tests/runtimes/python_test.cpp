#include <gmock/gmock.h>

#include "tests/runtimes/support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

const std::string kLoop = "_PyEval_EvalFrameDefault;";

class Python : public InstallationTest {};
FOR_INSTALLATIONS(Python, "python");

TEST_P(Python, StacksEqualItsOwnTracebacks) {
    expect_own_backtraces(running("backtraces.py"));
}

TEST_P(Python, HoldsEveryFrameOf1500) {
    const Recording recording =
        record("erecord -F 499 " + running("deep.py 1500 500"), kOnlyInterpreted);
    const double whole = count_holding(recording, ";<module>;" + times(1500, "dive;") + "spin");
    EXPECT_GT(whole, 150);
    EXPECT_GE(whole, 0.99 * recording.count(";spin" + kEnd)) << recording.show(";spin");
}

// A shift by one would put each function under the loop of its callee or of its caller.
TEST_P(Python, WeavesEachFrameUnderItsOwnLoop) {
    const Recording recording = record("erecord -F 3999 " + running("callbacks.py"));
    EXPECT_GT(recording.count(";<module>;(.*;)?work;.+;" + kLoop + "key" + kEnd), 100);
    const std::string shifted = kLoop + ".*" + kLoop + "<module>;(.*;)?work" + kEnd;
    EXPECT_EQ(recording.count(shifted), 0) << recording.show(shifted);
    EXPECT_TRUE(recording.all(";work" + kEnd, kLoop + "<module>;(.*;)?work" + kEnd, 1000));
}

TEST_P(Python, KeepsTheCallOrderUnderACutNativeStack) {
    const Recording recording = record("erecord -F 3999 --max-depth 14 " + running("callbacks.py"));
    const std::string sort = ";(list_sort|builtin_sorted)[^;]*";
    const std::string shifted = sort + ";(.*;)?work" + kEnd + "|;key(;.*)?" + sort;
    EXPECT_EQ(recording.count(shifted), 0) << recording.show(shifted);
    EXPECT_GT(recording.count(";work;(.*;)?" + sort.substr(1)), 100) << recording.show();
    EXPECT_GT(recording.count(R"(;\[truncated\];.*;work;.+;)" + kLoop + "key" + kEnd), 50);
    EXPECT_TRUE(recording.all(";work" + kEnd, ";<module>;(.*;)?work" + kEnd, 1000));
}

TEST_P(Python, NeverGivesCodeTheNameOfWhatHadItsAddress) {
    const Recording recording = record(
        "erecord -F 999 --unwind kernel " + running("reuse.py 150 2 50 >addresses & await_exit $!"),
        kOnlyInterpreted);
    expect_own_names(recording, 150);
    EXPECT_LT(std::stoi(must("sort -u addresses | wc -l")), 75) << "addresses were not reused";
    EXPECT_GT(recording.count(R"(;caller_\d+[0-8];(brief_\d+|\[unknown Python code\]);spin)"), 200);
}

TEST_P(Python, NeverGivesCodeTheNameOfWhatASiblingHasAtItsAddress) {
    const Recording recording =
        record("erecord -F 999 " + running("siblings.py"), kOnlyInterpreted);
    EXPECT_TRUE(recording.all(R"(;caller_\d;job_)", "_0;job_0|_1;job_1|_2;job_2|_3;job_3", 150));
    for (const char* job : {";job_0", ";job_1", ";job_2", ";job_3"}) {
        EXPECT_GT(recording.count(job), 0) << job;
    }
}

TEST_P(Python, AWaitHasItsOwnTraceback) {
    expect_own_backtrace_in_waits(running("naps.py"));
}

class DebianPython : public RuntimeTest {
protected:
    void SetUp() override {
        RuntimeTest::SetUp();
        REQUIRE(std::filesystem::exists("/usr/bin/python3"), "Debian's python3");
    }

    const std::string python_ = "/usr/bin/python3 " + kPrograms;
    const std::string shallow_ = ";<module>;dive;dive;dive;spin" + kEnd;
};

TEST_F(DebianPython, StacksAreTheSameWhenTheKernelWalks) {
    expect_own_backtraces("--unwind kernel -- " + python_ + "backtraces.py");
    const Recording recording(sandbox_);
    EXPECT_GT(recording.number("/unwound/kernel"), std::max(100.0, recording.samples() / 2));
}

TEST_F(DebianPython, IsFoundUnderAnotherNameAndWovenOnceItsBinaryIsGone) {
    const Recording recording = record(
        "objcopy -R .note.gnu.build-id -R .gnu_debuglink /usr/bin/python3 worker; erecord -F 999 "
        "-- ./worker " +
        kPrograms + "deep.py 3 200; rm worker");
    EXPECT_TRUE(recording.all(";spin" + kEnd, R"(;worker\+0x\w+)" + shallow_, 100));
}

TEST_F(DebianPython, IsFoundInTheSharedLibraryOfACHost) {
    REQUIRE(std::filesystem::exists("/usr/bin/python3-config"), "python3-dev");
    const Recording recording = record(
        "cc -o host " + kPrograms +
        "embeds_python.c $(/usr/bin/python3-config --ldflags --embed)\n"
        "[[ $(ldd host) == *libpython* ]]\n"
        "PYTHONHOME=/usr erecord -F 999 -- ./host \"import sys; sys.argv = [0, 3, 200]\n$(<" +
        kPrograms + "deep.py)\"");
    EXPECT_TRUE(recording.all(";spin" + kEnd, ";main;.*_PyEval_EvalFrameDefault" + shallow_, 100));
}

TEST_F(DebianPython, IsWalkedFromTheFirstSampleAfterAttaching) {
    const Recording recording =
        record(python_ + "deep.py 3 60000 & await has_spun $! 200; record_for_cpu_ms 200 $! -F 999",
               kOnlyInterpreted);
    EXPECT_TRUE(recording.all("", shallow_, 100));
}

TEST_F(DebianPython, IsFollowedIntoAForkAndNotPastAnExec) {
    const Recording recording =
        record("erecord -F 999 -- " + python_ + "forks.py 200 recursion deep 200 10");
    EXPECT_GT(recording.count(";<module>;in_child"), 100);
    EXPECT_TRUE(recording.all("^recursion;.*;spin$", kToMain, 100));
}

TEST_F(DebianPython, NamesCodeThatLives100Ms) {
    const Recording recording =
        record("erecord -- " + python_ + "reuse.py 10 100", kOnlyInterpreted);
    EXPECT_TRUE(recording.all(";spin" + kEnd, R"(;<module>;caller_\d+;brief_\d+;spin)", 70));
    expect_own_names(recording, 10);
}

// The target runs only while the recorder is stopped. It is ended by a signal, in `spin`.
TEST_F(DebianPython, MarksAsUnknownWhatExitedBeforeItWasRead) {
    const Recording recording = record(python_ + R"(deep.py 3 60000 & target=$!
        halt() { kill -STOP $1; await grep -q '^State:.T' /proc/$1/status; }
        await has_spun $target 200
        halt $target
        erecord -F 999 -p $target & recorder=$!
        await test -s profile.ecap
        halt $recorder; kill -CONT $target
        await has_spun $target $(($(cpu_ms $target) + 200))
        kill -KILL $target
        await test ! -e /proc/$target/exe
        kill -CONT $recorder; await_exit $recorder)",
                                       kOnlyInterpreted);
    EXPECT_GT(recording.count(times(5, R"(;\[unknown Python code\])") + kEnd), 20);
    // Whole names: a sample of the exit shows kernel frames, such as _raw_spin_lock.
    const std::string named = ";(<module>|dive|spin)" + kEnd;
    EXPECT_EQ(recording.count(named), 0) << recording.show(named);
}

TEST_F(DebianPython, SaysSoWhenItMayNotReadTheNames) {
    const Recording recording =
        record("share erecord; " + python_ + R"(deep.py 3 60000 & await has_spun $! 100
        may=+bpf,+perfmon,+sys_ptrace
        as_nobody --inh-caps $may --ambient-caps $may ./erecord -F 999 --duration 500ms -p $! 2>errors)",
               kOnlyInterpreted);
    EXPECT_TRUE(recording.all("", times(5, R"(;\[unknown Python code\])"), 10));
    EXPECT_THAT(sandbox_.read("errors"), HasSubstr("no permission to read a runtime's memory"));
}

TEST_F(DebianPython, KeepsTheLeafEndBeyondTheLimit) {
    must("erecord -F 999 --max-depth 50 -- " + python_ + "deep.py 100 200");
    EXPECT_TRUE(Recording(sandbox_, "profile.ecap", kOnlyInterpreted)
                    .all(";spin" + kEnd, R"(^python3;\[truncated\];(dive;){48,49}spin)", 100));
}

TEST_F(DebianPython, AnUnknownVersionGetsItsNativeStackAndOneWarning) {
    const Recording recording =
        record("cc -O2 -rdynamic -I$SRC -o future " + kPrograms +
               "future_python.c; erecord -F 999 -- sh -c './future; ./future' 2>errors");
    EXPECT_TRUE(recording.all(";PyEval_EvalFrameEx", kToMain, 200));
    EXPECT_EQ(must("grep -c 'future is Python 3.99, so' errors"), "1\n");
}

}  // namespace
}  // namespace test
