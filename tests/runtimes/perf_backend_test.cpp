// Second stacks without BPF, which a thread of the recorder walks while it holds the target's CPU.

#include <gmock/gmock.h>

#include <thread>

#include "tests/runtimes/support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class PythonWithoutBpf : public InstallationTest {};
FOR_INSTALLATIONS(PythonWithoutBpf, "python");

TEST_P(PythonWithoutBpf, StacksEqualItsOwnTracebacks) {
    expect_own_backtraces("--backend perf " + running("backtraces.py"));
}

class RubyWithoutBpf : public InstallationTest {};
FOR_INSTALLATIONS(RubyWithoutBpf, "ruby");

TEST_P(RubyWithoutBpf, StacksEqualItsOwnBacktraces) {
    expect_own_backtraces("--backend perf " + running("backtraces.rb"));
}

// The thread's Ruby frames take a megabyte of its native stack, and a sample copies 62 KiB.
TEST_P(RubyWithoutBpf, ReachesTheStartOfAThread) {
    sandbox_.write("thread.rb", "Thread.new { left = 20_000_000; left -= 1 while left > 0 }.join");
    const Recording recording =
        record("erecord -F 999 --backend perf -- " + GetParam().program + " thread.rb");
    EXPECT_TRUE(recording.all(";block in <main>", "^[^;]+;[^;]*(clone|libc)", 30));
}

class PythonReaders : public RuntimeTest {
protected:
    // A walk that came late would show one function over the other's checksum half of the time.
    static void expect_no_late_walk(const Recording& recording) {
        const std::string late = ";by_adler;.*crc32|;by_crc;.*adler32";
        EXPECT_EQ(recording.count(late), 0) << recording.show(late);
        EXPECT_TRUE(recording.all(kInChecksum, R"(;by_(adler|crc);|;\[incomplete\];)", 200));
    }

    static double walked_share(const Recording& recording) {
        return recording.count(";by_.*" + kInChecksum) / recording.count(kInChecksum);
    }

    std::string errors() const { return sandbox_.read("errors"); }

    static inline const std::string kErecord = "erecord -F 999 --backend perf 2>errors ";
    static inline const std::string kAlternates =
        "/usr/bin/python3 " + kPrograms + "alternates.py ";
    static inline const std::string kInChecksum = ";(adler32|crc32)_z";
    // Leaves its pid in $target.
    static inline const std::string kStart =
        kAlternates + "60000 ${depth:-} & target=$!; await has_spun $target 200\n";
    static inline const std::string kMeanwhile = " & recorder=$!; await test -s profile.ecap\n";
    static inline const std::string kForASecond =
        "await has_spun $target $(($(cpu_ms $target) + 1000)); kill -INT $recorder; wait $recorder";
};

TEST_F(PythonReaders, WalkNearlyEveryTickAndSayThatPythonIsSupported) {
    const Recording recording = record(kErecord + "-- " + kAlternates + "1000");
    expect_no_late_walk(recording);
    EXPECT_GT(walked_share(recording), 0.7) << errors();
    EXPECT_EQ(recording.text("/runtimes/0/supported"), "true");
}

TEST_F(PythonReaders, NeedNoPrivilege) {
    REQUIRE(std::stoi(must("cat /proc/sys/kernel/perf_event_paranoid")) <= 2,
            "kernel.perf_event_paranoid at 2 or lower");
    const Recording recording =
        record("share erecord; cp " + kPrograms + "alternates.py .\n" + "as_nobody ./" + kErecord +
               "-- /usr/bin/python3 alternates.py 1000");
    expect_no_late_walk(recording);
    // How many is up to the scheduler.
    EXPECT_GT(walked_share(recording), 0);
    EXPECT_TRUE(walked_share(recording) > 0.5 || errors().find("ulimit -r 1") != std::string::npos)
        << errors();
}

// On a busy machine such a recorder may take seconds to start, so no duration ends it.
TEST_F(PythonReaders, ThatCannotPreemptMarkTheirStacksAndSayWhy) {
    const Recording recording =
        record(kStart + "setpriv --bounding-set -sys_nice chrt --idle 0 " + kErecord +
               "--map-size ring=64M -p $target" + kMeanwhile + kForASecond);
    expect_no_late_walk(recording);
    EXPECT_GT(recording.number("/incomplete_reasons/stack_not_copied"), 0.5 * recording.samples());
    EXPECT_THAT(errors(), HasSubstr("allow a real-time priority"));
}

TEST_F(PythonReaders, NoticeThatTheirPriorityWasTakenAway) {
    const Recording recording = record(kStart + kErecord + "-p $target" + kMeanwhile +
                                       "chrt --all-tasks --batch -p 0 $recorder\n" + kForASecond);
    expect_no_late_walk(recording);
    EXPECT_THAT(errors(), HasSubstr("allow a real-time priority"));
}

TEST_F(PythonReaders, LeaveTheMainThreadAsleep) {
    const Recording recording = record(kStart + kErecord + R"(-p $target & recorder=$!
        await test -s profile.ecap
        await has_spun $target $(($(cpu_ms $target) + 1000))
        awk '/^voluntary/ { print $2 }' /proc/$recorder/status >sleeps
        kill -INT $recorder; wait $recorder)");
    EXPECT_LT(std::stod(sandbox_.read("sleeps")), recording.samples() / 2);
}

TEST_F(PythonReaders, SkipWalksRatherThanTakeTheCpuAndSaySo) {
    const Recording recording =
        record("erecord -F 9999 --backend perf --max-depth 16000 2>errors -- " + kAlternates +
               "500 15000");
    expect_no_late_walk(recording);
    EXPECT_LT(walked_share(recording), 0.9);
    EXPECT_THAT(errors(), HasSubstr("lower -F or --max-depth"));
}

TEST_F(PythonReaders, WorkInATimeNamespace) {
    REQUIRE(run("unshare --time true").status == 0, "time namespaces");
    const Recording recording =
        record("unshare --time --fork --monotonic 9000 " + kErecord + "-- " + kAlternates + "500");
    EXPECT_GT(walked_share(recording), 0.7) << errors();
}

TEST_F(PythonReaders, DropAWalkDuringWhichTheThreadRanElsewhere) {
    REQUIRE(std::thread::hardware_concurrency() > 1, "two CPUs");
    sandbox_.write("moves.py", R"(
import os, sys, time
cpus = sorted(os.sched_getaffinity(0))[:2]
while True:
    cpus.reverse()
    os.sched_setaffinity(int(sys.argv[1]), cpus[:1])
    # On the target's CPU it would wake only between walks.
    os.sched_setaffinity(0, cpus[1:])
    time.sleep(0.0005)
)");
    const Recording recording =
        record("depth=1000; " + kStart + "/usr/bin/python3 moves.py $target &\n" +
               "record_for_cpu_ms 1500 $target -F 1999 --backend perf");
    expect_no_late_walk(recording);
    EXPECT_GT(recording.number("/incomplete_reasons/stack_not_copied"), 100);
}

// Each function is freed before the recorder wakes, so only its first sample can name it.
TEST_F(PythonReaders, NameCodeThatWasFirstSeenOnAnotherCpu) {
    REQUIRE(std::thread::hardware_concurrency() > 1, "two CPUs");
    const Recording recording = record(kErecord + "-- /usr/bin/python3 " + kPrograms + "hops.py");
    EXPECT_TRUE(recording.all(";hop;", ";brief_[0-9]+;hop;", 200));
}

TEST_F(PythonReaders, MarkWhatTheyMayNotReadAndSayWhy) {
    const Recording recording = record(
        "share erecord; " + kStart + "may=+perfmon,+sys_admin,+sys_ptrace\n" +
        "as_nobody --inh-caps $may --ambient-caps $may ./" + kErecord + "-p $target --duration 1s");
    EXPECT_TRUE(recording.all(kInChecksum, R"(^[^;]+;\[incomplete\];)", 100));
    EXPECT_THAT(errors(), HasSubstr("no permission to read a runtime's memory"));
}

TEST_F(PythonReaders, MarkAThreadWhoseVariablesTheyCannotFind) {
    sandbox_.write("hides.py", R"(
import ctypes, os, runpy, sys
set_robust_list = {"x86_64": 273, "aarch64": 99}[os.uname().machine]
assert ctypes.CDLL(None).syscall(set_robust_list, None, ctypes.c_size_t(24)) == 0
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0])
)");
    const Recording recording =
        record("/usr/bin/python3 hides.py " + kPrograms + "alternates.py 60000 &\n" +
               "await has_spun $! 300; record_for_cpu_ms 500 $! -F 999 --backend perf 2>errors");
    EXPECT_TRUE(recording.all("", R"(^[^;]+;\[incomplete\];)", 200));
    EXPECT_THAT(errors(), HasSubstr("cannot find a thread's own variables"));
}

TEST_F(PythonReaders, FollowAForkAndAnExecOfAnotherInterpreter) {
    const Recording recording = record(kErecord + "-- /usr/bin/python3 " + kPrograms +
                                       "forks.py 300 /usr/bin/ruby " + kPrograms + "deep.rb 1 400");
    EXPECT_GT(recording.count("^python3;.*;<module>;in_child"), 100) << recording.show();
    EXPECT_GT(recording.count("^ruby;.*;App#call"), 100) << recording.show();
    EXPECT_EQ(recording.count("^ruby;.*(in_child|unknown Python)"), 0);
}

TEST_F(PythonReaders, KeepTimesTrueUnderALimitOnTheCost) {
    const Recording recording =
        record("erecord -F 4999 --backend perf --max-overhead 10% -- launch timed cpu " +
               kAlternates + "2500");
    EXPECT_LT(recording.number("/captures/0/lowest_frequency_hz"), 4999);
    EXPECT_NEAR(recording.samples() + recording.lost(), samples_due(4999), 0.2 * samples_due(4999));
    EXPECT_GT(walked_share(recording), 0.5);
}

TEST_F(PythonReaders, RunOnlyWhileAnInterpreterDoes) {
    sandbox_.write("turns.sh", R"(
        stacks spin 100; ls /proc/$PPID/task >before
        "$@"; ls /proc/$PPID/task >during
        until test -e ended; do sleep 0.1; done
        "$@")");
    const Recording recording = record(kErecord + "-- sh -e turns.sh " + kAlternates + R"(300 &
        recorder=$!
        is_alone() { [[ $(ls /proc/$recorder/task) == $recorder ]]; }
        await test -s during; await is_alone; touch ended; wait $recorder)");
    EXPECT_EQ(must("wc -l <before"), "1\n");
    EXPECT_NE(must("wc -l <during"), "1\n");
    EXPECT_GT(walked_share(recording), 0.7) << errors();
}

}  // namespace
}  // namespace test
