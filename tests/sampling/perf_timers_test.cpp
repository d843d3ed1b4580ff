// When the perf backend ticks on whole CPUs, and that it then keeps only its targets.

#include <gmock/gmock.h>

#include "record/source/perf/timer_choice.h"
#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kErecord = "erecord --backend perf -F 499 ";

class PerfTimers : public RecorderTest {
protected:
    static void expect_share_of_brief_threads(const Recording& recording, double due) {
        EXPECT_GT(recording.samples(), 0.7 * due) << recording.show();
        EXPECT_LT(recording.samples(), 1.2 * due);
        EXPECT_TRUE(recording.all(";spin$", "^crowd;[^;[]+;[^;]+;work_briefly;spin", 0.4 * due));
    }

    static inline const std::string kBriefThreads = "launch timed cpu crowd threads 600";
};

TEST_F(PerfTimers, TakeNoDescriptorForAThread) {
    const auto descriptors = [this](const std::string& threads) {
        return std::stoi(must("rm -f ready profile.ecap; crowd idlers " + threads + R"( 60000 &
            await test -e ready
            )" + kErecord + R"(-p $! &
            await test -s profile.ecap
            ls -l /proc/$!/fd 2>/dev/null | grep -c perf_event
            kill -INT $!; wait $!)"));
    };
    const int for_few = descriptors("1");
    EXPECT_GT(for_few, 0);
    EXPECT_EQ(descriptors("300"), for_few);
}

TEST_F(PerfTimers, ThatLackDescriptorsWithoutPrivilegesSayHowManyAndWhatToDo) {
    REQUIRE(std::stoi(must("cat /proc/sys/kernel/perf_event_paranoid")) > 0,
            "kernel.perf_event_paranoid above 0");
    const Outcome outcome = run(R"(share erecord crowd
        setpriv --reuid nobody --regid nogroup --clear-groups ./crowd idlers 99 60000 &
        await test -e ready
        ulimit -n 150
        as_nobody ./erecord --backend perf -p $! --duration 1)");
    EXPECT_EQ(outcome.status, 125);
    EXPECT_THAT(outcome.err, AllOf(ContainsRegex("100 threads on [0-9]+ CPUs take [0-9]+00 desc"),
                                   ContainsRegex("hint: .*ulimit -n is 150.*CAP_PERFMON")));
}

TEST_F(PerfTimers, SeeTheBriefThreadsOfARunningProcess) {
    const Recording recording =
        record("mkfifo go; sh -c 'read x <go; " + kBriefThreads + "' &\n" + kErecord +
               "-p $! & await test -s profile.ecap; echo >go; wait $!");
    expect_share_of_brief_threads(recording, samples_due(499));
}

TEST_F(PerfTimers, SeeTheBriefThreadsOfACommandAndNoBystander) {
    const Recording recording = record("alpha 60000 &\n" + kErecord + "-- " + kBriefThreads);
    expect_share_of_brief_threads(recording, samples_due(499));
    EXPECT_THAT(must("zstd -dc profile.ecap"), Not(HasSubstr("alpha")));
}

TEST_F(PerfTimers, LeaveNoTraceOfABystanderAndReadNothingOfIt) {
    REQUIRE(has_program("strace"), "strace");
    const Recording recording = record(R"(cp $WORKLOADS/stacks bystander; mkfifo go late
        ./bystander spin 60000 & old=$!
        sh -c 'read x <late; ./bystander threads 30 2; true' & parent=$!
        sh -c 'read x <go; alpha 150' & target=$!
        await runs $target sh
        strace -f -o calls -e trace=%file,process_vm_readv,pidfd_open )" +
                                       kErecord + R"(--args -p $target & recorder=$!
        await test -s profile.ecap
        started=$(wc -l <calls)
        echo >late; wait $parent
        echo >go; wait $recorder
        tail -n +$started calls >later
        # After missed events it looks for children in every stat, as ps does.
        grep -E "bystander|[/(]($old|$parent)[/,]" later | grep -v '/stat"' >of_bystanders || true)");
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 40));
    EXPECT_TRUE(recording.all("", "^(sh|alpha);", 0));
    EXPECT_THAT(must("zstd -dc profile.ecap"), Not(HasSubstr("bystander")));
    EXPECT_THAT(sandbox_.read("later"), HasSubstr("alpha"));
    EXPECT_EQ(sandbox_.read("of_bystanders"), "");
}

TEST_F(PerfTimers, WakeNoReaderWhileABystanderRuns) {
    const Recording recording = record(R"(mkfifo go
        perl -e 'open READY, ">ready"; open GO, "go"; sub work { 1 while (times)[0] < 0.3 } work' &
        await test -e ready
        )" + kErecord + R"(-p $! & recorder=$!
        await test -s profile.ecap
        stacks spin 300
        for task in /proc/$recorder/task/*; do
            [[ $task == */$recorder ]] || awk '/^voluntary/ { print $2 }' $task/status
        done >wakes
        echo >go; wait $recorder)");
    const std::vector<std::string> wakes = split(sandbox_.read("wakes"), '\n');
    EXPECT_FALSE(wakes.empty());
    for (const std::string& of_reader : wakes) {
        EXPECT_LT(std::stoi(of_reader), 20);
    }
    EXPECT_GT(recording.count(";main::work"), 40) << recording.show();
}

TEST_F(PerfTimers, StayOnCpusForAnInterpreterWithManyThreadsAndSayWhatThatCosts) {
    sandbox_.write("many.py", R"(
import threading, time
for _ in range(100):
    threading.Thread(target=time.sleep, args=(60,)).start()
def work():
    open("ready", "w").close()
    while True: pass
work()
)");
    const Recording recording = record(R"(/usr/bin/python3 many.py & target=$!
        await test -e ready
        record_for_cpu_ms 300 $target --backend perf -F 499 2>said)");
    EXPECT_GT(recording.count(";<module>;work"), 40) << recording.show();
    EXPECT_THAT(sandbox_.read("said"), HasSubstr("threads have no timers of their own"));
}

TEST_F(PerfTimers, FindAChildThatWasBornWhileEventsWereMissedButNoOlderOne) {
    const Recording recording = record(R"(mkfifo go
        sh -c 'beta 60000 & read x <go; alpha 60000' & target=$!
        await pgrep -P $target beta
        cpu=$(awk '{ print $39 }' /proc/$target/stat); taskset -pc $cpu $target
        )" + kErecord + R"(-p $target 2>said & recorder=$!
        await test -s profile.ecap
        kill -STOP $recorder
        taskset -c $cpu crowd mappings 4000 0
        echo >go; await pgrep -P $target alpha
        kill -CONT $recorder
        has_child() { [[ $(ereport folded) == *alpha_work* ]]; }
        await has_child
        kill -INT $recorder; await_exit $recorder)");
    EXPECT_THAT(sandbox_.read("said"), HasSubstr("came and went while events were missed"));
    EXPECT_TRUE(recording.all("", "^(sh|alpha);", 1));
}

TEST(TimerChoice, PutsACommandOnCpusOnlyWhileManyOfItsThreadsEnd) {
    using enum erecord::Timers::Kind;
    using ecap::kSecond;
    erecord::TimerChoice choice(true);
    EXPECT_EQ(choice.choose({.samples = 0, .ended_threads = 9}, false, kSecond), kOnThreads);
    EXPECT_EQ(choice.choose({.samples = 999, .ended_threads = 29}, false, 2 * kSecond), kOnThreads);
    EXPECT_EQ(choice.choose({.samples = 999, .ended_threads = 49}, false, 3 * kSecond), kOnCpus);
    EXPECT_EQ(choice.choose({.samples = 999, .ended_threads = 49}, true, 4 * kSecond), kOnThreads);
    EXPECT_EQ(choice.choose({.samples = 999, .ended_threads = 49}, false, 5 * kSecond), kOnCpus);
    EXPECT_EQ(choice.choose({.samples = 999, .ended_threads = 49}, false, 14 * kSecond),
              kOnThreads);
}

}  // namespace
}  // namespace test
