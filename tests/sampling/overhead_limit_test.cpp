#include "record/session/overhead_limit.h"

#include <gmock/gmock.h>

#include <cmath>

#include "format/base/time_units.h"
#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// A limit of 1% at -F 9999, on a machine of known costs.
class ModelledLimit : public ::testing::Test {
protected:
    static constexpr uint32_t kHz = 9999;

    // Of one CPU. A sample is dearer at a low rate, as the caches are cold.
    double cost() const {
        const double samples = busy_cpus_ * kHz / limit_.weight();
        return fixed_cost_ + samples * sample_cost_s_ +
               5 * sample_cost_s_ * std::sqrt(100 * samples);
    }

    // Returns how often the rate changed.
    int pass(int seconds) {
        constexpr uint64_t kStepNs = ecap::kSecond / 10;
        int changes = 0;
        for (int step = 0; step < 10 * seconds; ++step) {
            now_.time_ns += kStepNs;
            now_.cost_ns += std::llround(cost() * kStepNs);
            now_.targets_cpu_ns += std::llround(busy_cpus_ * kStepNs);
            changes += limit_.wants_reading(now_.time_ns) && limit_.adjust(now_);
        }
        return changes;
    }

    std::vector<std::string> warnings() const {
        std::vector<std::string> warnings;
        limit_.add_warnings(warnings);
        return warnings;
    }

    erecord::OverheadLimit limit_{1, kHz, 0};
    erecord::OverheadLimit::Reading now_;
    double busy_cpus_ = 1;
    double fixed_cost_ = 0.0003;
    double sample_cost_s_ = 15e-6;
};

TEST_F(ModelledLimit, SettlesJustUnderItWithinFiveSecondsAndStaysThere) {
    pass(5);
    EXPECT_LT(cost(), 0.01);
    EXPECT_GT(cost(), 0.005);
    EXPECT_EQ(pass(600), 0);
    EXPECT_THAT(warnings(), ElementsAre(HasSubstr("sampled less")));
}

TEST_F(ModelledLimit, GoesBackToTheFullRateOnceThatIsCheap) {
    pass(10);
    sample_cost_s_ = 1e-7;
    pass(30);
    EXPECT_EQ(limit_.weight(), 1);
    EXPECT_GT(limit_.take_highest_weight(), 50);
    EXPECT_EQ(limit_.take_highest_weight(), 1);
}

TEST_F(ModelledLimit, WaitsForTicksBeforeItJudgesALowRate) {
    fixed_cost_ = 0.03;
    for (int second = 0; second < 60 && limit_.weight() != kHz; ++second) {
        pass(1);
    }
    EXPECT_FALSE(limit_.wants_reading(now_.time_ns + 6 * ecap::kSecond));
    fixed_cost_ = 0;
    EXPECT_EQ(pass(35), 0);
    EXPECT_GT(pass(15), 0);
}

TEST_F(ModelledLimit, LeavesTheRateAloneForAnIdleTarget) {
    busy_cpus_ = 0;
    EXPECT_EQ(pass(60), 0);
    EXPECT_THAT(warnings(), IsEmpty());
    EXPECT_EQ(limit_.describe(), "");
}

TEST_F(ModelledLimit, StopsAtOneHertzAndSaysThatNoRateWouldDo) {
    fixed_cost_ = 0.03;
    pass(60);
    EXPECT_EQ(limit_.weight(), kHz);
    EXPECT_THAT(warnings(), ElementsAre(HasSubstr("sampled less"), HasSubstr("even at 1 Hz")));
}

class MaxOverhead : public RecorderTest, public ::testing::WithParamInterface<std::string> {};
FOR_EACH(MaxOverhead, "bpf", "perf");

// No machine takes such a sample in the 2 µs that the limit leaves for each.
TEST_P(MaxOverhead, SamplesLessSaysSoAndKeepsTimesTrue) {
    const Recording recording = record("erecord -F 9999 --max-overhead 2% --backend " + GetParam() +
                                       " -- launch timed cpu recursion drift 5000 2>errors");
    EXPECT_LT(recording.number("/captures/0/lowest_frequency_hz"), 5000);
    EXPECT_NEAR(recording.samples() + recording.lost(), samples_due(9999), 0.1 * samples_due(9999));
    EXPECT_NEAR(recording.number("/cpu_s") * 9999, recording.samples(), 1);
    EXPECT_THAT(sandbox_.read("errors"),
                AllOf(HasSubstr("under 2% of the targets' CPU"), HasSubstr("Hz at the lowest")));
    EXPECT_THAT(must("ereport pack --redact -o packed.ecap && ereport info packed.ecap"),
                HasSubstr("lowered to"));
}

TEST_P(MaxOverhead, ChangesNothingWhileTheCostIsUnderIt) {
    const Recording recording = record("erecord --max-overhead 100 --backend " + GetParam() +
                                       " -- recursion tree 2500 2>errors");
    EXPECT_EQ(recording.number("/captures/0/lowest_frequency_hz"), 99);
    EXPECT_THAT(sandbox_.read("errors"), Not(HasSubstr("--max-overhead")));
}

TEST_P(MaxOverhead, RefusesWhatIsNoPercentage) {
    for (const std::string text : {"0", "101", "-1", "0,5", "1%%", "1%2", "nan", "''"}) {
        const Outcome outcome =
            run("erecord --backend " + GetParam() + " --max-overhead " + text + " -- true");
        EXPECT_EQ(outcome.status, 125) << text;
        EXPECT_THAT(outcome.err, HasSubstr("is not a percentage")) << text;
    }
}

}  // namespace
}  // namespace test
