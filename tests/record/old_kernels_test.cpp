// The ways for kernels that lack BPF features. Each test has the recorder take one to be missing,
// so they also run on a kernel that has them all.
#include <gmock/gmock.h>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

std::string lacking(const std::string& features) {
    return "ERECORD_TEST_KERNEL_LACKS=" + features + " erecord --backend bpf -F 999 ";
}

class OldKernels : public RecorderTest {
protected:
    const std::string erecord_ = lacking("bpf_loop");
};

TEST_F(OldKernels, CopyEveryStackAtAnySize) {
    const Recording recording =
        record(erecord_ + "--map-size ring=64M -- sh -c " +
               "'for kib in 1 9 13 70 300 900; do stacks alloca 60 $kib; done'");
    EXPECT_TRUE(recording.all(";run_alloca;spin$", kToMain + "run_alloca;spin", 320));
    EXPECT_EQ(recording.number(recording.element("/maps", "name", "rules") + "/peak_entries"), 0);
    EXPECT_EQ(recording.lost(), 0);
}

TEST_F(OldKernels, MarkAStackThatIsLongerThanACopy) {
    EXPECT_TRUE(record(erecord_ + "-F 99 -- stacks alloca 500 3000")
                    .all(kInSpin, R"(^stacks;\[incomplete\];run_alloca;spin)", 10));
}

TEST_F(OldKernels, RefuseToWalkInTheKernelAndNameWhatIsMissing) {
    const Outcome outcome = run(lacking("bpf_find_vma") + "--unwind kernel -- touch ran");
    EXPECT_EQ(outcome.status, 125) << outcome;
    EXPECT_THAT(outcome.err, ContainsRegex("--unwind kernel needs .*bpf_find_vma"));
    EXPECT_FALSE(exists(sandbox_.path("ran")));
}

TEST_F(OldKernels, PassTheCheckWithEveryWalkerAtTheGreatestDepth) {
    EXPECT_THAT(must(erecord_ + "--check --off-cpu --max-depth 16384"),
                AllOf(ContainsRegex("ok +BPF walkers"),
                      ContainsRegex("NO +--unwind kernel +this kernel lacks [^\n]*bpf_loop"),
                      HasSubstr("can record here, with BPF")));
}

TEST_F(OldKernels, NameKernelFramesFromKallsyms) {
    EXPECT_TRUE(record(lacking("bpf_snprintf") + "-- stacks syscall 200")
                    .all(";read_zero" + kEnd, kToMain + "run_syscall;.*;vfs_read;.*read_zero", 50));
}

TEST_F(OldKernels, SaySoWhereKallsymsNamesNothing) {
    const Recording recording =
        record(R"(echo "0000000000000000 T _text" >hidden
        unshare -m sh -ec 'mount --bind hidden /proc/kallsyms; )" +
               lacking("bpf_snprintf") + "-- stacks syscall 200' 2>messages");
    EXPECT_GE(recording.count(";run_syscall;"), 100);
    EXPECT_EQ(recording.count("vfs_read"), 0);
    EXPECT_THAT(sandbox_.read("messages"), HasSubstr("kernel frames have no names"));
}

// It spins for half a second below 300 calls of `descend`.
const std::string kPython = R"(/usr/bin/python3 -Sc '
import time
def burn():
    end = time.process_time() + 0.5
    while time.process_time() < end:
        for turn in range(10000): pass
def descend(depth):
    descend(depth - 1) if depth else burn()
descend(299)')";

TEST_F(OldKernels, WalkPython) {
    EXPECT_TRUE(record(erecord_ + "-- " + kPython)
                    .all(";burn" + kEnd, "^python3;_start;.*;<module>;(descend;){300}burn", 400));
}

TEST_F(OldKernels, WalkPerl) {
    EXPECT_TRUE(
        record(erecord_ + R"(-- perl -e '
        sub burn { until ((times)[0] > 0.5) { for my $turn (1 .. 10000) {} } }
        sub descend { $_[0] ? descend($_[0] - 1) : burn() }
        descend(299)')")
            .all(";main::burn" + kEnd, "^perl;_start;.*[^d];(main::descend;){300}main::burn", 300));
}

TEST_F(OldKernels, WithoutTailCallsMarkAnInterpretersStacksAndSayWhy) {
    const Recording recording =
        record(lacking("bpf_loop,bpf_tail_call") + "-- " + kPython + " 2>messages");
    EXPECT_EQ(recording.count(";burn"), 0);
    EXPECT_THAT(sandbox_.read("messages"),
                AllOf(HasSubstr("tail call"), HasSubstr("only native frames")));
    EXPECT_GE(recording.count(R"(^python3;\[incomplete\];)"), 400) << recording.show();
}

// The parameter is what is missing.
class OldKernelWaits : public RecorderTest, public ::testing::WithParamInterface<std::string> {};

TEST_P(OldKernelWaits, TellASleepFromAPreemption) {
    const Recording waits = record(lacking(GetParam()) + R"(--off-cpu -- taskset -c 0 sh -c '
        waits sleep 10 30 >slept; alpha 200 & alpha 200; wait'
        ereport sqlite -o p.db)",
                                   "--no-inline --off-cpu");
    const auto total_us = [&](const std::string& column, const std::string& program) {
        return std::stod(must("sqlite3 p.db \"SELECT total(" + column +
                              ") / 1e3 FROM waits WHERE comm = '" + program + "'\""));
    };
    EXPECT_TRUE(
        waits.all(";nap;", kToMain + "nap;usleep;", 0.9 * std::stod(sandbox_.read("slept"))));
    EXPECT_GE(total_us("blocked_ns", "waits"), 0.9 * 300'000);
    // Each waits while the other runs.
    EXPECT_GE(total_us("runnable_ns", "alpha"), 200'000);
    EXPECT_LE(total_us("blocked_ns", "alpha"), total_us("runnable_ns", "alpha") / 2);
}

FOR_EACH(OldKernelWaits, "prev_state", "bpf_loop", "bpf_loop_and_bpf_tail_call");

}  // namespace
}  // namespace test
