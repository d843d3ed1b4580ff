#include <fmt/format.h>

#include <random>

#include "report/profile/noise.h"
#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class Gate : public ReportTest {
protected:
    // A run for each count of `tuned`, beside 6,000 samples that never change.
    void add_runs(const std::string& folder, const std::vector<uint32_t>& counts) const {
        std::filesystem::create_directory(path(folder));
        for (size_t run = 0; run < counts.size(); ++run) {
            save(SyntheticCapture()
                     .label("version", folder)
                     .add("main;steady", 6000)
                     .add("main;tuned", counts[run]),
                 fmt::format("{}/{}.ecap", folder, run));
        }
    }

    int status(const std::string& arguments) const {
        return run("ereport diff " + arguments).status;
    }
};

TEST_F(Gate, FailsOnlyForARowThatGrewPastTheLimitAndTheNoise) {
    add_runs("a", {4000});
    add_runs("b", {5000});
    add_runs("chance", {4100});
    const Outcome outcome = run("ereport diff a/0.ecap b/0.ecap --fail-above 5");
    EXPECT_EQ(outcome.status, 4);
    EXPECT_THAT(outcome.out, HasSubstr("grew"));
    EXPECT_THAT(outcome.err, HasSubstr("tuned grew by 10.0% of BEFORE's total"));
    EXPECT_EQ(status("a b"), 0);
    EXPECT_EQ(status("a b --fail-above ' 9.9 %'"), 4);
    EXPECT_EQ(status("a b --fail-above 10"), 0);
    EXPECT_EQ(status("b a --fail-above 0"), 0);
    EXPECT_EQ(status("a chance --fail-above 0"), 0);
    EXPECT_EQ(status("a b --fail-above 5 -o d.html && test -s d.html"), 4);
    EXPECT_EQ(run("set -o pipefail; ereport diff a b --fail-above 5 | true").status, 4);
    EXPECT_TRUE(fails("ereport diff a b --fail-above -5", 2, "--fail-above"));
}

TEST_F(Gate, DoesNotPassASideWithoutSamples) {
    add_runs("a", {4000});
    save(SyntheticCapture(), "empty");
    EXPECT_THAT(run("ereport diff a empty --fail-above 5").err, HasSubstr("AFTER has no samples"));
    EXPECT_EQ(status("a empty --fail-above 5"), 1);
    EXPECT_EQ(status("a --before version=typo --after version=a --fail-above 5"), 1);
}

TEST_F(Gate, FoldersAreJudgedByTheSpreadOfTheirRuns) {
    add_runs("calm", {3950, 4000, 4050, 4000, 4000});
    add_runs("calm_slower", {4950, 5000, 5050});
    add_runs("wild", {2000, 6000, 4000, 3000, 5000});
    add_runs("wild_slower", {3000, 7000, 5000, 4000, 6000});
    const Outcome calm = run("ereport diff calm calm_slower --fail-above 5 | tr -s ' '");
    EXPECT_THAT(calm.out, HasSubstr("5 runs, 100.0 s of CPU in the mean"));
    EXPECT_THAT(calm.out, HasSubstr("CPU time +10.0%; 1 change beyond the spread of the runs"));
    EXPECT_THAT(calm.out, HasSubstr("+10.0 s +25.0% 40.0 s 50.0 s grew tuned"));
    EXPECT_THAT(calm.err, ::testing::Not(HasSubstr("--normalize")));
    const Outcome wild = run("ereport diff wild wild_slower --fail-above 5");
    EXPECT_EQ(wild.status, 0);
    EXPECT_THAT(wild.err, HasSubstr("cannot tell whether tuned grew by 10.0%"));
    EXPECT_THAT(run("ereport diff calm wild --to 1s").err, HasSubstr("not from each"));
    EXPECT_EQ(status("calm calm_slower/0.ecap --fail-above 5"), 4);
    EXPECT_EQ(status("wild wild_slower/1.ecap --fail-above 5"), 0);
    EXPECT_EQ(status(". --before version=wild --after version=wild_slower --fail-above 5"), 0);
    EXPECT_EQ(status(". --before version=calm --after label:version=calm_slower --fail-above 5"),
              4);
}

TEST_F(Gate, RunsAreOnlyThoseOfTheSideAndARestartIsNone) {
    const auto runs = [&](const std::string& options) {
        return must("ereport diff --json " + options + " | jq -cj '[.before.runs, .after.runs]'");
    };
    must("mkdir commands rotated");
    for (const int run : {1, 2, 3}) {
        SyntheticCapture capture;
        capture.as({10, run == 1 ? "old" : "new"}).add(run == 2 ? "rare" : "work", 100);
        save(capture, fmt::format("commands/{}.ecap", run));
        capture = SyntheticCapture().add("work", 100);
        capture.origin.set_target("whole machine");
        save(capture, fmt::format("rotated/box-20270115T08000{}.000Z.ecap", run));
    }
    EXPECT_EQ(runs("commands --before comm=old --after comm=new"), "[1,2]");
    EXPECT_EQ(runs("commands rotated --focus rare"), "[3,1]");
}

TEST_F(Gate, NormalizingTakesTheLoadOutOfTheSpread) {
    must("mkdir a b");
    for (const uint32_t load : {1, 2, 5}) {
        save(SyntheticCapture().add("x", 900 * load).add("y", 100 * load),
             fmt::format("a/{}", load));
        save(SyntheticCapture().add("x", 700 * load).add("y", 300 * load),
             fmt::format("b/{}", load));
    }
    EXPECT_EQ(status("a b --fail-above 5"), 0);
    EXPECT_EQ(status("a b --fail-above 5 --normalize"), 4);
}

TEST_F(Gate, JsonSaysWhatFailed) {
    add_runs("a", {3950, 4050});
    add_runs("b", {5950, 6000, 6050});
    EXPECT_EQ(run("ereport diff a b --fail-above 5 -o d.json; jq -f $SRC/tests/report/by_value.jq "
                  "d.json | jq -c '[.failed, "
                  ".before.runs, "
                  ".after.runs, (.rows[] | [.name, .change_ns, .percent_of_before, .verdict, "
                  ".failed])]'")
                  .out,
              R"([true,2,3,["tuned",20000000000,20,"grew",true],["steady",0,0,"noise",false]])"
              "\n");
}

TEST_F(Gate, OneInputSplitsByTimeOrByTask) {
    save(shop());
    const auto totals = [&](const std::string& options) {
        return must("ereport diff --json " + options + " | jq -cj '[.before.total, .after.total]'");
    };
    EXPECT_EQ(totals("--before ..1s --after 1s.."), "[40,60]");
    EXPECT_EQ(totals("- --before 0..1 --after '1s .. +1s' < <(cat profile.ecap)"), "[40,45]");
    EXPECT_EQ(totals("--before comm=server --after pid=20"), "[85,15]");
    EXPECT_EQ(totals("--before tid=10 --before 1s..2s --after env=prod --focus main"), "[20,75]");
    EXPECT_TRUE(fails("ereport diff --before a=1", 2, "go together"));
    EXPECT_TRUE(fails("ereport diff --before 5s --after 6s", 2, "neither KEY=VALUE nor"));
    EXPECT_TRUE(fails("ereport diff --before 2s..1s --after 3s..", 2, "--before does not end"));
    EXPECT_TRUE(fails("ereport diff --before ..1 --after 1.. --to 2", 2, "already has a span"));
    EXPECT_TRUE(fails("ereport diff a b c", 2, "not 3 captures"));
}

TEST(Spread, ChanceExceedsItNoMoreOftenThanItsSigmasSayAndNotMuchLess) {
    std::mt19937 random(1);
    std::normal_distribution<double> time(100, 7);
    constexpr int kTrials = 200'000;
    for (const auto& [first, second] : {std::pair(5, 5), {1, 6}, {3, 20}, {2, 2}}) {
        int alarms = 0;
        for (int trial = 0; trial < kTrials; ++trial) {
            ereport::RunTimes before;
            ereport::RunTimes after;
            for (int run = 0; run < first + second; ++run) {
                (run < first ? before : after).add(time(random));
            }
            const double limit = ereport::spread_limit(before, first, after, second, 3);
            alarms += std::abs(after.sum / second - before.sum / first) > limit ? 1 : 0;
        }
        // Three sigmas are 0.27%.
        EXPECT_LT(alarms, kTrials * 0.0033) << first << " and " << second;
        EXPECT_GT(alarms, kTrials * 0.0012) << first << " and " << second;
    }
}

}  // namespace
}  // namespace test
