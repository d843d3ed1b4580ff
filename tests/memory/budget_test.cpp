#include <gtest/gtest.h>

#include <set>

#include "record/source/bpf/alloc/probe_budget.h"

namespace erecord {
namespace {

constexpr double kLookNs = ProbeBudget::kLookNs;

// A process that is always on a CPU. Its probes cost so many times its work, by stage.
struct Simulation {
    void run(double seconds, double entries_per_work) {
        for (int look = 0; look < seconds * 1e9 / kLookNs; ++look) {
            const double factor = account.stage == STAGE_PAUSED    ? 0
                                  : account.stage == STAGE_ENTRIES ? entries_per_work
                                                                   : 11 * entries_per_work;
            const double work_ns = kLookNs / (1 + factor);
            account.cpu_ns = kLookNs;
            account.cost_ns = kLookNs - work_ns;
            work += work_ns;
            cost += account.cost_ns;
            seen += account.stage == STAGE_PAUSED ? 0 : work_ns * account.scale;
            stages.insert(account.stage);
            budget.adjust(std::array{&account}, ProbeBudget::kLookNs, true);
        }
    }

    ProbeBudget budget{10};
    ProbeBudget::Account account{.price_of_following = 10};
    double work = 0;
    double cost = 0;
    double seen = 0;
    std::set<probe_stage> stages;
};

TEST(ProbeBudget, LeavesACheapProcessAlone) {
    Simulation process;
    process.run(60, 0.004);
    EXPECT_EQ(process.stages, std::set{STAGE_FOLLOWING});
}

TEST(ProbeBudget, GivesUpFreesFirstAndTakesThemUpAgain) {
    Simulation process;
    process.run(60, 0.03);
    EXPECT_EQ(process.stages, (std::set{STAGE_FOLLOWING, STAGE_ENTRIES}));
    EXPECT_LT(process.cost, 0.1 * process.work);
    process.run(10, 0.001);
    EXPECT_EQ(process.account.stage, STAGE_FOLLOWING);
}

TEST(ProbeBudget, ScalesBurstsUpToAllOfTheWork) {
    for (const double entries_per_work : {0.2, 1.0, 10.0}) {
        Simulation process;
        process.run(60, entries_per_work);
        EXPECT_TRUE(process.stages.contains(STAGE_PAUSED));
        EXPECT_LT(process.cost, 0.1 * process.work);
        EXPECT_NEAR(process.seen / process.work, 1, 0.03);
    }
}

TEST(ProbeBudget, HasNoLimitAtAHundredPercent) {
    Simulation process{.budget = ProbeBudget(100)};
    process.run(10, 10);
    EXPECT_EQ(process.stages, std::set{STAGE_FOLLOWING});
}

}  // namespace
}  // namespace erecord
