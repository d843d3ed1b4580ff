#include <gmock/gmock.h>

#include <sstream>

#include "bpf/event/waits/wait_wire.h"
#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class ManyFiles : public RecorderTest {
protected:
    // Every file in out/, oldest first. Each must stand alone and end cleanly.
    std::vector<Recording> files(const std::string& folded_options = "--no-inline") const {
        std::vector<Recording> recordings;
        std::istringstream names(must("ls -A out"));
        for (std::string name; names >> name;) {
            EXPECT_THAT(name, ContainsRegex("^night-20[0-9]{2}.*\\.ecap$"));
            recordings.emplace_back(sandbox_, "out/" + name, folded_options);
            EXPECT_EQ(recordings.back().text("/clean_end"), "true") << name;
        }
        return recordings;
    }

    const std::string erecord_ = "mkdir out; erecord -F 999 -o out/night.ecap ";
};

class Flight : public ManyFiles {};

TEST_F(Flight, HoldsOnlyTheLastPhaseNamedAndWhole) {
    must(erecord_ + "--flight 2s -- plugins 1 3000 $WORKLOADS/alpha.so $WORKLOADS/beta.so");
    const std::vector<Recording> dumps = files();
    ASSERT_EQ(dumps.size(), 1);
    EXPECT_TRUE(dumps[0].all(kInSpin, kToMain + "host_beta;twin_run;beta_work;spin", 200));
    EXPECT_GE(dumps[0].number("/duration_s"), 1.9);
    EXPECT_LE(dumps[0].number("/duration_s"), 3);
}

TEST_F(Flight, ASignalWritesAFileAndSamplingGoesOn) {
    must(erecord_ + R"(--flight 1m -- launch timed cpu sh -c 'touch started; exec alpha 1500' &
        await test -e started
        sleep 0.5
        kill -USR1 $!
        wait $!)");
    const std::vector<Recording> dumps = files();
    ASSERT_EQ(dumps.size(), 2);
    EXPECT_TRUE(dumps[0].all(kInSpin, kToMain + "twin_run;alpha_work;spin", 20));
    EXPECT_LT(dumps[0].samples(), dumps[1].samples());
    EXPECT_NEAR(dumps[1].samples(), samples_due(999), 0.1 * samples_due(999));
}

TEST_F(Flight, KeepsToMaxSizeAndSaysThatItHoldsLess) {
    // At this rate a second's chunk, which is never split, is well within the size.
    const std::string errors =
        must(erecord_ + "-F 499 --flight 1h --max-size 12K -- recursion tree 4000 2>&1");
    EXPECT_THAT(errors, HasSubstr("--max-size holds less than the --flight time"));
    const std::vector<Recording> dumps = files();
    ASSERT_EQ(dumps.size(), 1);
    EXPECT_LE(std::stoi(must("cat out/*.ecap | wc -c")), 12 << 10);
    EXPECT_GT(dumps[0].samples(), 0);
}

class Rotation : public ManyFiles {};

TEST_F(Rotation, EachFileStandsAloneAndNoSampleIsLostOrDoubled) {
    const std::string summary =
        must(erecord_ + "--unwind kernel --rotate 1s -- launch timed cpu stacks syscall 3200 2>&1");
    const std::vector<Recording> parts = files();
    ASSERT_GE(parts.size(), 3);
    double taken = 0;
    for (const Recording& part : parts) {
        EXPECT_TRUE(part.all(";read_zero", kToMain + "run_syscall;.*;vfs_read;read_zero",
                             part.samples() / 2 - 10));
        EXPECT_EQ(part.lost(), 0);
        taken += part.samples();
    }
    EXPECT_NEAR(taken, samples_due(999), 0.1 * samples_due(999));
    EXPECT_THAT(summary, HasSubstr(std::to_string(static_cast<int>(taken)) + " samples"));
}

TEST_F(Rotation, KeepsTheNewestAndTouchesNoOtherFile) {
    must(
        "mkdir out; echo mine | tee out/night-notes.ecap >out/day-20200101T000000Z.ecap\n"
        "erecord -F 999 -o out/night.ecap --rotate 1s --keep 2 -- "
        "sh -c 'alpha 100; sleep 3; beta 100'\n"
        "rm out/night-notes.ecap out/day-20200101T000000Z.ecap");
    const std::vector<Recording> parts = files();
    ASSERT_EQ(parts.size(), 2);
    EXPECT_EQ(parts[0].count("alpha_work") + parts[1].count("alpha_work"), 0);
    EXPECT_GT(parts[0].count("beta_work") + parts[1].count("beta_work"), 0);
}

TEST_F(Rotation, KeepCountsTheFilesOfEarlierRuns) {
    must(
        "mkdir out\n"
        "for twin in alpha alpha beta; do\n"
        "    erecord -F 999 -o out/night.ecap --rotate 1h --keep 2 -- $twin 50\n"
        "done");
    const std::vector<Recording> parts = files();
    ASSERT_EQ(parts.size(), 2);
    EXPECT_GT(parts[1].count("beta_work"), 0);
}

TEST_F(Rotation, AMaximumSizeAloneEndsTheRecording) {
    // Its priority keeps one second like the next, also on a busy machine.
    const Recording recording = record(
        "nice -n -20 recursion tree 100000 & erecord -F 499 -p $! --max-size 48K --duration 60");
    EXPECT_EQ(recording.text("/clean_end"), "true");
    EXPECT_LT(recording.number("/duration_s"), 50);
    EXPECT_THAT(file_size(sandbox_.path("profile.ecap")),
                AllOf(::testing::Gt(24 << 10), ::testing::Le(48 << 10)));
}

TEST_F(Rotation, AMaximumSizeLetsTheCommandFinish) {
    const Outcome outcome =
        run("erecord -F 3999 --max-size 8K -- sh -c 'recursion tree 2500; exit 7'");
    EXPECT_EQ(outcome.status, 7) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("--max-size"));
    EXPECT_EQ(Recording(sandbox_).text("/clean_end"), "true");
}

class OffCpu : public UnwindModeTest {};

TEST_P(OffCpu, SleepsComeOutUnderTheSleepingFunction) {
    const Recording waits =
        record(erecord() + "--off-cpu -- waits sleep 30 30 >slept", "--no-inline --off-cpu");
    const double slept_us = std::stod(sandbox_.read("slept"));
    EXPECT_TRUE(waits.all(";nap;", kToMain + "nap;usleep;", 0.9 * slept_us));
    EXPECT_LE(waits.count(";nap;"), 1.1 * slept_us);
    EXPECT_LT(waits.samples(), 100);
}

TEST_P(OffCpu, FastSwitchingStillAddsUpToTheTimeWaited) {
    // On one CPU, one of the two is always waiting. Real-time priority keeps other work off it: one
    // long preemption among so many scaled waits would decide the sum. Where that is the only CPU
    // it keeps the recorder off too, for a second at a time, which the ring must outlast.
    const Recording waits =
        record(erecord() + "--off-cpu --map-size ring=16M -- launch timed cpu taskset -c 0 " +
                   "chrt -f 1 waits pingpong 20000 5000 >took",
               "--no-inline --off-cpu");
    const double cpu_us = std::stod(sandbox_.read("cpu")) * 1e6;
    const double waited_us = 2 * std::stod(sandbox_.read("took")) - cpu_us;
    EXPECT_NEAR(waits.count("^waits;"), waited_us, 0.3 * waited_us) << waits.show();
    EXPECT_THAT(must("ereport info"), HasSubstr("scaled"));
}

TEST_P(OffCpu, AWaitThatIsStillOpenAtTheEndCounts) {
    const Recording waits =
        record(erecord() + "--off-cpu --duration 1500ms -- waits sleep 1 60000 || (($? == 143))",
               "--no-inline --off-cpu");
    EXPECT_TRUE(waits.all(";nap;", kToMain + "nap;usleep;", 1.0e6));
    EXPECT_LE(waits.count(";nap;"), 1e6 * waits.number("/duration_s"));
}

TEST_P(OffCpu, ALongWaitAfterManyBriefOnesCountsOnceWithItsStack) {
    const Recording waits =
        record(erecord() + "--off-cpu -- waits burst 150 500 >slept", "--no-inline --off-cpu");
    const double slept_us = std::stod(sandbox_.read("slept"));
    EXPECT_TRUE(waits.all(";nap;", kToMain + "nap;usleep;", 0.9 * slept_us));
    EXPECT_LE(waits.count(";nap;"), 1.1 * slept_us);
}

TEST_P(OffCpu, ALongWaitAmongScaledOnesCountsOnce) {
    const Recording waits =
        record(erecord() + "--off-cpu -- waits burst 3000 500 >slept", "--no-inline --off-cpu");
    const double slept_us = std::stod(sandbox_.read("slept"));
    const double counted_us = waits.count(R"(;nap;|^waits;\[incomplete\])");
    EXPECT_GE(counted_us, 0.9 * slept_us) << waits.show();
    // Long preemptions may have no stack either, but all of them fit in the run.
    EXPECT_LE(counted_us, 1e6 * waits.number("/duration_s")) << waits.show();
}

TEST_P(OffCpu, ThreadsThatWereAsleepBeforeTheStartCount) {
    const Recording waits = record(R"(waits threads 2 60000 &
        all_asleep() { (($(grep -l '(waits) S' /proc/$1/task/*/stat | wc -l) == 3)); }
        await all_asleep $!
        )" + erecord() + "--off-cpu --duration 1s -p $!",
                                   "--no-inline --off-cpu");
    EXPECT_GE(waits.count(kToMain + "nap;usleep"), 0.8e6) << waits.show();
    EXPECT_GE(waits.count(";napping_thread;nap;usleep"), 2 * 0.8e6) << waits.show();
    EXPECT_LE(waits.count(""), 3.1e6 * waits.number("/duration_s"));
}

FOR_EACH(OffCpu, "recorder", "kernel", "auto");

TEST(UnseenReturn, LiesAsFarBackAsTheThreadHasRunButNotBeforeItWasWoken) {
    waiter thread{.wait = {.since_ns = 1000, .woken_ns = 1300}, .cpu_ns = 50};
    EXPECT_EQ(unseen_return_ns(&thread, 2000, 250), 1800);
    EXPECT_EQ(unseen_return_ns(&thread, 2000, 950), 1300);
    thread.cpu_ns = 0;
    EXPECT_EQ(unseen_return_ns(&thread, 2000, 250), 1300);
    thread.wait.woken_ns = 0;
    EXPECT_EQ(unseen_return_ns(&thread, 2000, 250), 1000);
}

class LongWaits : public ManyFiles {};

TEST_F(LongWaits, AreSharedOutAmongTheRotatedFilesThatTheySpan) {
    must(erecord_ + "--off-cpu --rotate 1s -- waits sleep 1 3200 >slept");
    const std::vector<Recording> parts = files("--no-inline --off-cpu");
    ASSERT_GE(parts.size(), 4);
    double waited_us = 0;
    for (const Recording& part : parts) {
        EXPECT_TRUE(part.all(";nap;", kToMain + "nap;usleep;", 0));
        EXPECT_LE(part.count(";nap;"), 1e6 * (part.number("/duration_s") + 0.1));
        waited_us += part.count(";nap;");
    }
    EXPECT_NEAR(waited_us, std::stod(sandbox_.read("slept")), 0.05 * waited_us);
}

TEST_F(LongWaits, KeepTheirStackInAFlightFileThatBeginsAfterThem) {
    must(erecord_ + "--off-cpu --flight 1s -- waits sleep 1 2500");
    const std::vector<Recording> dumps = files("--no-inline --off-cpu");
    ASSERT_EQ(dumps.size(), 1);
    EXPECT_TRUE(dumps[0].all(";nap;", kToMain + "nap;usleep;", 0.7e6));
    EXPECT_LE(dumps[0].count(";nap;"), 1e6 * (dumps[0].number("/duration_s") + 0.1));
}

class Timeline : public UnwindModeTest {};

TEST_P(Timeline, TellsApartPhasesThatShareASecond) {
    must(erecord() +
         "--timeline -- sh -c 'alpha 100; sleep 0.1; beta 100'; ereport sqlite -o p.db");
    const auto ask = [&](const std::string& query) {
        return std::stod(must("sqlite3 p.db \"SELECT " + query + "\""));
    };
    const double alpha_ends_ms = ask("max(time_ns) / 1e6 FROM samples WHERE comm = 'alpha'");
    const double beta_starts_ms = ask("min(time_ns) / 1e6 FROM samples WHERE comm = 'beta'");
    EXPECT_GE(beta_starts_ms - alpha_ends_ms, 100);
    EXPECT_EQ(ask("count(DISTINCT time_ns) FROM samples"), Recording(sandbox_).samples());

    const std::string between = std::to_string(static_cast<int>(alpha_ends_ms) + 50) + "ms";
    EXPECT_THAT(must("ereport folded --to " + between),
                AllOf(HasSubstr("alpha_work"), Not(HasSubstr("beta_work"))));
    EXPECT_THAT(must("ereport folded --from " + between),
                AllOf(HasSubstr("beta_work"), Not(HasSubstr("alpha_work"))));
}

FOR_EACH(Timeline, "recorder", "kernel");

class WithoutRoot : public RecorderTest {};

TEST_F(WithoutRoot, NobodyRecordsItsOwnCommandWithWholeStacks) {
    const std::string level = must("cat /proc/sys/kernel/perf_event_paranoid");
    REQUIRE(std::stoi(level) <= 2, "kernel.perf_event_paranoid at 2 or less");
    const Recording recording = record(R"(share erecord recursion
        as_nobody ./erecord -F 999 -- sh -c './recursion deep 300 100 >path; true' 2>messages)");
    EXPECT_TRUE(recording.all(";spin$", kToMain + sandbox_.read("path") + "spin", 200));
    EXPECT_THAT(sandbox_.read("messages"), HasSubstr("perf"));
    EXPECT_EQ(must("cat /proc/sys/kernel/perf_event_paranoid"), level);
}

TEST_F(WithoutRoot, CapabilitiesAreEnoughForBpf) {
    const Recording recording = record(R"(share erecord stacks
        as_nobody --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon \
            ./erecord -F 999 --backend bpf --unwind kernel -- ./stacks spin 300)");
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "run_spin;spin", 200));
    EXPECT_GT(recording.number("/unwound/kernel"), 0);
}

TEST_F(WithoutRoot, TheCommandInheritsNoneOfTheRecordersFileCapabilities) {
    REQUIRE(run("command -v setcap").status == 0, "setcap");
    const Recording recording = record(R"(share erecord stacks
        chown :nogroup . erecord; chmod 770 . erecord
        setcap cap_bpf,cap_perfmon+ep erecord
        as_nobody ./erecord -F 999 --backend bpf -- \
            sh -c 'grep ^CapPrm /proc/self/status >held; ./stacks spin 300')");
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "run_spin;spin", 200));
    EXPECT_EQ(sandbox_.read("held"), "CapPrm:\t0000000000000000\n");
}

class PerfBackend : public RecorderTest {};

TEST_F(PerfBackend, FollowsForksExecsAndThreadsWithKernelFrames) {
    const Recording recording = record(
        "erecord -F 999 --backend perf -- launch timed cpu "
        "sh -c 'alpha 100 beta 200; stacks threads 100 2; stacks syscall 200'");
    EXPECT_TRUE(recording.all("^alpha;.*;spin$", kToMain + "twin_run;alpha_work;spin", 130));
    EXPECT_TRUE(recording.all("^beta;.*;spin$", kToMain + "twin_run;beta_work;spin", 130));
    EXPECT_TRUE(recording.all("^stacks;.*;spin$", "^stacks;[^;[]+;[^;]+;thread_main;spin", 130));
    EXPECT_TRUE(recording.all(";read_zero", kToMain + "run_syscall;.*;vfs_read;read_zero", 80));
    EXPECT_NEAR(recording.samples(), samples_due(999), 0.1 * samples_due(999));
}

TEST_F(PerfBackend, SaysSoWhenAStackIsLongerThanItsCopy) {
    const Recording recording = record("erecord -F 999 --backend perf -- stacks big_frame 300");
    EXPECT_TRUE(recording.all(kInSpin, R"(^stacks;\[incomplete\];run_big_frame;spin)", 200));
}

TEST_F(PerfBackend, AttachesToEveryThread) {
    const Recording recording = record(R"(
        stacks threads 60000 3 &
        await has_spun $! 50
        record_for_cpu_ms 300 $! -F 999 --backend perf)");
    EXPECT_TRUE(recording.all(";spin$", "^stacks;[^;[]+;[^;]+;thread_main;spin", 200));
}

}  // namespace
}  // namespace test
