// The samples that the perf backend never took, going by its targets' CPU time.

#include <gmock/gmock.h>

#include <random>

#include "record/source/perf/sample_books.h"
#include "tests/support/recording.h"

namespace test {
namespace {

using ecap::kMillisecond;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

// At 1,000 Hz.
class ModelledBooks : public ::testing::Test {
protected:
    void pass(uint64_t cpu_ms, uint32_t samples, bool is_partial = false) {
        books_.on_sample(samples);
        books_.compare_with({.used = {cpu_ms * kMillisecond, 0}, .is_partial = is_partial});
    }

    std::map<std::string, uint64_t> lost() const {
        std::vector<ecap::Loss> losses;
        books_.add_losses(losses, "", "");
        std::map<std::string, uint64_t> by_reason;
        for (const ecap::Loss& loss : losses) {
            if (loss.samples != 0) {
                by_reason[loss.reason] = loss.samples;
            }
        }
        return by_reason;
    }

    erecord::SampleBooks books_{kMillisecond, true};
};

TEST_F(ModelledBooks, TakeNoDayOfChanceForALossAndStillNoticeOneAfterIt) {
    std::mt19937 random(1);
    for (const uint32_t weight : {1, 50}) {
        books_.on_weight(weight);
        for (const int cpu_ms : {1, 20, 1000}) {
            std::poisson_distribution<uint32_t> ticks(1.0 * cpu_ms / weight);
            for (int second = 0; second < 86'400; ++second) {
                pass(cpu_ms, weight * ticks(random));
            }
        }
    }
    EXPECT_THAT(lost(), IsEmpty());
    pass(10'000, 0);
    EXPECT_NEAR(lost()["unsampled_estimate"], 10'000, 1000);
}

TEST_F(ModelledBooks, AddUpALossThatIsTooSmallToShowInAnyOneSecond) {
    for (int second = 0; second < 1000; ++second) {
        pass(4, 1);
    }
    EXPECT_NEAR(lost()["unsampled_estimate"], 3000, 60);
}

TEST_F(ModelledBooks, WaitForTheTimeOfAChildThatIsReapedLate) {
    pass(0, 900);
    pass(0, 0);
    pass(900, 0);
    EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(ModelledBooks, TolerateTheTimeThatASleeperIsChargedForWaking) {
    const erecord::CpuTimeReading mostly_kernel{{100 * kMillisecond, 200 * kMillisecond}};
    for (int second = 0; second < 1000; ++second) {
        books_.on_sample(200);
        books_.compare_with(mostly_kernel);
    }
    EXPECT_THAT(lost(), IsEmpty());
}

TEST_F(ModelledBooks, BlameThrottlingOnlyWhileItLasts) {
    books_.on_throttle();
    pass(1000, 300);
    pass(1000, 100);
    EXPECT_THAT(lost(),
                ElementsAre(Pair("throttled_estimate", 700), Pair("unsampled_estimate", 900)));
}

TEST_F(ModelledBooks, CountOfAFullRingWhatTheTargetsLackOrElseAll) {
    books_.on_full_ring(500, false);
    pass(1000, 500);
    EXPECT_THAT(lost(), ElementsAre(Pair("ring_full", 500)));
    books_.on_full_ring(5500, true);
    pass(1000, 900);
    EXPECT_THAT(lost(), ElementsAre(Pair("ring_full", 600)));
    books_.on_full_ring(6500, true);
    pass(0, 0, true);
    EXPECT_THAT(lost(), ElementsAre(Pair("ring_full", 1600)));
}

class EstimatedLoss : public RecorderTest {
protected:
    void SetUp() override {
        RecorderTest::SetUp();
        REQUIRE(must("cat /proc/sys/kernel/perf_event_paranoid") == "2\n",
                "kernel.perf_event_paranoid at 2");
        must("share erecord crowd stacks launch");
    }

    static double estimate(const Recording& recording) {
        return recording.lost() == 0 ? 0 : recording.number("/lost/unsampled_estimate");
    }

    // Unlike as_nobody, it is no function, so $! is the program's pid.
    static inline const std::string kNobody =
        "setpriv --reuid nobody --regid nogroup --clear-groups ";
    static inline const std::string kOptions = "--backend perf -F 199 2>said ";
    static inline const std::string kErecord = kNobody + "./erecord " + kOptions;
};

TEST_F(EstimatedLoss, TellsOfBriefThreadsWithoutRootEverywhere) {
    const Recording recording = record(kErecord + "-- ./launch timed cpu ./crowd threads 900");
    // Their time in the kernel is not due.
    EXPECT_GT(estimate(recording), 0.6 * samples_due(199));
    EXPECT_LT(recording.number("/taken"), 1.1 * samples_due(199));
    const std::string count = recording.text("/lost/unsampled_estimate");
    EXPECT_THAT(sandbox_.read("said"),
                ContainsRegex(count + " of [0-9]+ samples, unsampled_estimate; cure: run as root"));
    EXPECT_THAT(must("ereport info"), HasSubstr(count + " unsampled_estimate: run as root"));
    EXPECT_EQ(must("ereport sqlite -o p.db; sqlite3 p.db 'SELECT reason, samples FROM losses'"),
              "unsampled_estimate|" + count + "\n");
}

TEST_F(EstimatedLoss, OfBriefChildrenIsInTheRotatedFileThatLacksThem) {
    must("mkfifo -m 666 go; " + kNobody +
         R"(sh -c 'read x <go; ./crowd forks 900; : >done; read x <go' & target=$!
        await runs $target sh
        )" +
         kErecord + R"(-p $target -o part --rotate 300ms & recorder=$!
        has_parts() { local parts=(part-*.ecap); ((${#parts[@]} >= $1)); }
        await has_parts 2
        echo >go; await test -e done
        parts=(part-*.ecap)
        await has_parts $((${#parts[@]} + 2))
        kill -INT $recorder; wait $recorder
        parts=(part-*.ecap); mv "${parts[-1]}" last.ecap)");
    EXPECT_GT(estimate(Recording(sandbox_, "part-*.ecap")), 60);
    EXPECT_LT(estimate(Recording(sandbox_, "part-*.ecap")), 300);
    EXPECT_EQ(Recording(sandbox_, "last.ecap").number("/taken"), 0);
}

TEST_F(EstimatedLoss, IsNoneForKernelTimeThatMayNotBeSampledOrChildrenThatHaveExited) {
    // Each child lasts through a reading, and is then in its parent's counters too.
    const Recording recording =
        record(kErecord + R"(--rotate 100ms -o part -- sh -c './stacks spin 350
                   ./stacks syscall 400; ./stacks threads 150 2; true'
               cat part-*.ecap >profile.ecap)");
    EXPECT_GT(recording.samples(), 80);
    EXPECT_THAT(sandbox_.read("said"), ::testing::Not(HasSubstr("_estimate")));
}

TEST_F(EstimatedLoss, IsNoneForAChildThatWasLeftOut) {
    const Recording recording = record(R"(mkfifo go
        sh -c '(read x <go; stacks spin 400); : >done; read x <go' & target=$!
        await pgrep -P $target
        erecord )" + kOptions + R"(-p $target & recorder=$!
        await test -s profile.ecap
        echo >go; await test -e done
        kill -INT $recorder; wait $recorder)");
    EXPECT_LT(recording.number("/taken"), 10) << sandbox_.read("said");
}

TEST_F(EstimatedLoss, IsNoneForCpusThatAreNotSampled) {
    REQUIRE(run("taskset -c 0 true && taskset -c 1 true").status == 0, "CPUs 0 and 1");
    const Recording recording =
        record("taskset -c 1 erecord " + kOptions + "-C 0 -- stacks spin 400");
    EXPECT_EQ(recording.number("/taken"), 0) << sandbox_.read("said");
}

TEST_F(EstimatedLoss, IsNoneForAPauseWhichCostsOnlyTheTargetsOwnSamples) {
    const Recording recording = record(R"(mkfifo go
        sh -c 'read x <go; launch timed cpu stacks spin 250; read x <go' & target=$!
        erecord --backend perf -F 999 --map-size ring=1M -p $target & recorder=$!
        await test -s profile.ecap
        kill -STOP $recorder
        echo >go; alpha 400; await test -s cpu
        kill -CONT $recorder; kill -INT $recorder; await_exit $recorder)");
    EXPECT_EQ(recording.lost(), recording.number("/lost/ring_full"));
    EXPECT_NEAR(recording.number("/taken"), samples_due(999), 0.3 * samples_due(999));
}

}  // namespace
}  // namespace test
