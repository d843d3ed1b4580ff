#include <fmt/format.h>

#include <random>

#include "report/profile/comparison.h"
#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

class Diff : public ReportTest {
protected:
    std::string rows(const SyntheticCapture& before, const SyntheticCapture& after,
                     const std::string& options = "") const {
        save(before, "a.ecap");
        save(after, "b.ecap");
        return words("ereport diff a.ecap b.ecap " + options + " | sed '1,2d; 4,5d'");
    }
};

TEST_F(Diff, MatchesByNameAcrossBuildsAndRates) {
    SyntheticCapture before;
    before.add("main;slower@1", 1000)
        .add("main;steady", 9000)
        .add("main;gone", 100)
        .add("main;rare", 1);
    SyntheticCapture after(1000, 2);
    after.program = {.path = "/nonexistent/app2", .identity = {"rebuilt"}};
    after.add("main;slower@2", 12000).add("main;steady", 87000).add("main;fresh", 500);
    EXPECT_EQ(rows(before, after),
              "CPU time -1.5%; 3 changes beyond sampling noise\n"
              "+2.00 s +20.0% 10.0 s 12.0 s grew slower app2\n"
              "-1.00 s gone 1.00 s 0 ms shrank gone app\n"
              "+500 ms new 0 ms 500 ms grew fresh app2\n"
              "-3.00 s -3.3% 90.0 s 87.0 s noise steady app2\n"
              "-10 ms gone 10 ms 0 ms noise rare app\n");
}

TEST_F(Diff, ASampleThatCountsAsSeveralIsNoMoreEvidenceThanOne) {
    const SyntheticCapture before = SyntheticCapture().add("main;work", 1000);
    SyntheticCapture after = SyntheticCapture().add("main;work", 1500);
    EXPECT_THAT(rows(before, after), HasSubstr("grew work"));
    after.chunk().set_highest_weight(500);
    EXPECT_THAT(rows(before, after), HasSubstr("noise work"));
}

TEST_F(Diff, AddressesCompareOnlyWithinOneBuild) {
    const SyntheticCapture before = SyntheticCapture().add("0x10", 500).add("0x20", 100);
    SyntheticCapture after;
    EXPECT_THAT(rows(before, SyntheticCapture().add("0x10", 100).add("0x20", 500)),
                HasSubstr("grew app+0x20"));
    after.program.identity.build_id = "rebuilt";
    EXPECT_EQ(rows(before, after.add("0x30", 500).add("0x40", 100)),
              "CPU time +0.0%; no change beyond sampling noise\n+0 ms +0.0% 6.00 s 6.00 s noise "
              "app+0x? app\n");
}

TEST_F(Diff, JitCodeComparesWhateverItsPid) {
    const auto run_as = [](const std::string& module) {
        SyntheticCapture capture;
        capture.program = {ecap::ModuleKind::kAnonymous, module};
        return capture.add("0x5000", 500);
    };
    for (const std::string options : {"", "--by module"}) {
        EXPECT_THAT(rows(run_as("[jit:7]"), run_as("[jit:8.2]"), options),
                    ::testing::ContainsRegex("no change.*5.00 s 5.00 s noise \\[jit\\]"));
    }
}

TEST_F(Diff, ANameInSeveralModulesIsPutDownToNoneOfThem) {
    const SyntheticCapture capture = SyntheticCapture().add("read", 500).add("k:read", 1);
    EXPECT_THAT(rows(capture, capture), HasSubstr("5.01 s noise read 2 modules\n"));
}

TEST_F(Diff, UnequalNumbersOfRunsArePointedOut) {
    save(SyntheticCapture(100, 1).add("a", 500), "1");
    save(SyntheticCapture(100, 2).add("a", 500), "2");
    EXPECT_EQ(run("ereport diff 1 2").err, "");
    EXPECT_THAT(run("ereport diff 1 <(cat 1 2)").err, HasSubstr("compares 1 run with 2"));
}

TEST_F(Diff, TotalsAndProcessesCompareToo) {
    SyntheticCapture before;
    before.as({1, "web"}).add("main;walk;walk;a", 100).add("main;walk;b", 100);
    SyntheticCapture after;
    after.as({2, "web"}).add("main;walk;walk;a", 200).as({3, "web"}).add("main;walk;b", 200);
    EXPECT_THAT(rows(before, after, "--sort total"),
                HasSubstr("+2.00 s +100.0% 2.00 s 4.00 s grew walk app\n"));
    EXPECT_THAT(rows(before, after, "--by process"),
                ::testing::EndsWith("noise\n+2.00 s +100.0% 2.00 s 4.00 s grew web\n"));
}

TEST_F(Diff, WatchingAServiceForLongerIsPointedOutAndScalesAway) {
    SyntheticCapture after;
    after.origin.set_target("pid 100");
    after.add("a", 3000).next_second().next_second().add("b", 600);
    const SyntheticCapture before = SyntheticCapture().add("a", 1000).add("b", 200);
    EXPECT_THAT(rows(before, after, "--normalize"),
                StartsWith("CPU time +200.0%, scaled away; no change"));
    EXPECT_THAT(run("ereport diff a.ecap b.ecap").err, HasSubstr("--normalize"));
    must("ereport diff a.ecap b.ecap -o x.html; grep -q 'different lengths' x.html");
    EXPECT_EQ(run("ereport diff a.ecap b.ecap --to 1s").err, "");
}

TEST_F(Diff, AThousandFunctionsThatOnlyChanceMovedShowNoChange) {
    std::mt19937 random(1);
    const auto run_at = [&](uint32_t hz) {
        SyntheticCapture capture(hz);
        for (int rank = 1; rank <= 1000; ++rank) {
            capture.add(fmt::format("f{}", rank),
                        std::poisson_distribution<uint32_t>(10.0 * hz / rank)(random));
        }
        return capture;
    };
    for (const uint32_t hz : {100, 100, 1000, 4000}) {
        const SyntheticCapture before = run_at(100);
        EXPECT_THAT(
            rows(before, run_at(hz), "-n 1"),
            ::testing::ContainsRegex("no change beyond.* noise f[0-9]+ app\n\\(9[0-9]{2} more"))
            << hz;
    }
}

TEST(NoiseModel, ChanceExceedsItNoMoreOftenThanItsSigmasSay) {
    std::mt19937 random(1);
    constexpr int kTrials = 100'000;
    for (const double finer : {1.0, 10.0}) {
        for (const double mean : {0.1, 1.0, 10.0, 1000.0}) {
            const ereport::NoiseModel noise{.before_step = finer, .after_step = 1, .sigmas = 3};
            std::poisson_distribution<int> before(mean);
            std::poisson_distribution<int> after(mean * finer);
            int alarms = 0;
            for (int trial = 0; trial < kTrials; ++trial) {
                const double before_ns = finer * before(random);
                alarms += noise.exceeded_by(before_ns, after(random)) ? 1 : 0;
            }
            // Three sigmas are 0.27%.
            EXPECT_LT(alarms, kTrials * 0.0035) << mean << " at " << finer << " to 1";
        }
    }
}

}  // namespace
}  // namespace test
