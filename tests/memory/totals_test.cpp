#include "tests/memory/memory_support.h"

namespace test {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;

constexpr double kMiB = 1 << 20;

struct Site {
    std::string function;
    double allocated;
    double held;
};

const std::vector<Site> kFamily = {
    {"by_malloc", 20'000, 10'000},
    {"by_calloc", 40'000, 20'000},
    {"by_realloc", 60'000, 30'000},
    {"by_memalign", 100'000, 50'000},
    {"by_aligned_alloc", 120'000, 60'000},
    {"by_posix_memalign", 140'000, 70'000},
    {"before_growing", 500, 0},
    {"grow", 900 << 10, 900 << 10},
    {"for_other_thread", 9000, 0},
    {"map_and_trim", 8 * kMiB, 5 * kMiB},
    {"map_to_move", kMiB, 0},
    {"map_to_replace", 2 * kMiB, 0},
    {"move_mapping", 2 * kMiB, 2 * kMiB},
    {"map_no_memory", 0, 0},
    {"by_valloc", 160'000, 80'000},
    {"by_reallocarray", 80'000, 40'000},
};
const std::vector<Site> kOperators = {{"by_new", 2000, 1000},
                                      {"by_new_array", 4000, 2000},
                                      {"by_new_nothrow", 6000, 3000},
                                      {"by_new_aligned", 8192, 4096}};

using Commands = MemoryTest;

class Heaps : public EachMechanism {
protected:
    void expect_exactly(const std::vector<Site>& sites) const {
        const Recording alloc = weigh("alloc");
        const Recording live = weigh("live");
        for (const Site& site : sites) {
            // An allocator's own helper may be left on top.
            const std::string pattern = ";main;(.*;)?" + site.function + kEnd;
            EXPECT_EQ(alloc.count(pattern), site.allocated) << alloc.show(pattern) << site.function;
            EXPECT_EQ(live.count(pattern), site.held) << live.show(pattern) << site.function;
        }
        EXPECT_EQ(book("alloc", ".lost.total") + book("live", ".lost.total"), 0);
    }
};
FOR_EACH(Heaps, "preloaded", "dormant", "probed");

TEST_P(Heaps, KnownTotalsComeOutAndTheLeakIsBlamed) {
    // No power of two, so that BPF has to thin what the sampler passes on.
    constexpr double kInterval = 12'000;
    observe("--alloc-interval 12000", "heap totals");
    const Recording alloc = weigh("alloc");
    EXPECT_THAT(alloc.count(at("churn_small")), near_total(8e6, kInterval));
    EXPECT_THAT(alloc.count(at("touch_and_free")), near_total(20e6, kInterval));
    EXPECT_THAT(alloc.count(at("leak")), near_total(10e6, kInterval));
    EXPECT_EQ(alloc.count(at("leak_large")), 3 * kMiB);
    EXPECT_GE(alloc.count(kToMain), 0.99 * alloc.count("")) << alloc.show();
    EXPECT_THAT(book("alloc", ".count"), DoubleNear(40'000, 5'000));

    const Recording live = weigh("live");
    EXPECT_EQ(live.count(at("leak")), alloc.count(at("leak")));
    EXPECT_EQ(live.count(at("leak_large")), 3 * kMiB);
    EXPECT_EQ(live.count("churn_small|touch_and_free"), 0);
    EXPECT_EQ(book("alloc", ".lost.total") + book("live", ".lost.total"), 0);
    EXPECT_EQ(sandbox_.read("messages").find("its allocator is probed") != std::string::npos,
              GetParam() == "probed");
}

TEST_P(Heaps, TheWholeFamilyIsCountedOnce) {
    observe("--alloc-interval 1", "heap family");
    expect_exactly(kFamily);
}

TEST_P(Heaps, OnMusl) {
    observe("--alloc-interval 1", "heap_musl family");
    expect_exactly(kFamily);
}

TEST_P(Heaps, OperatorsAreCountedAtTheirCallers) {
    observe("--alloc-interval 1", "operators new");
    expect_exactly(kOperators);
    EXPECT_EQ(weigh("alloc").count(at("by_new")), 2000);
}

TEST_P(Heaps, AChildsFreeLeavesItsParentsBlock) {
    // Probes take a moment to reach a new process.
    observe("--alloc-interval 1", "heap forks", "", "sleep 1.5; touch child");
    EXPECT_EQ(weigh("live").count(at("in_parent")), 70'000);
    EXPECT_EQ(weigh("alloc").count(at("in_child")), 30'000);
}

TEST_F(Commands, AChildOfVforkFreesItsParentsBlock) {
    must("erecord -e alloc --alloc-interval 1 -- heap lends");
    EXPECT_EQ(weigh("alloc").count(at("for_borrower")), 50'000);
    EXPECT_EQ(weigh("live").count(at("for_borrower")), 0);
}

TEST_F(Commands, AnExecFreesAll) {
    for (const std::string program : {"heap", "heap_static"}) {
        must("erecord -e alloc -- " + program + " executes");
        EXPECT_GE(weigh("alloc").count(at("leak_large")), 3 * kMiB);
        EXPECT_EQ(weigh("live").count(at("leak_large")), 0);
        EXPECT_EQ(book("live", ".lost.total"), 0);
    }
}

TEST_P(Heaps, AFullTableIsInTheBooks) {
    observe("--alloc-interval 4K --map-size blocks=100", "heap totals");
    EXPECT_LE(book("live", ".samples"), 100);
    EXPECT_GT(book("live", ".lost.blocks_full"), 1000);
    EXPECT_THAT(weigh("alloc").count(at("leak")), near_total(10e6, 4096));
    EXPECT_EQ(weigh("live").count("churn_small|touch_and_free"), 0);
    EXPECT_THAT(sandbox_.read("messages"), HasSubstr("blocks_full; cure: --map-size blocks=400"));
    EXPECT_THAT(run("ereport top -e live").err, HasSubstr("blocks_full"));
}

class OtherAllocators : public Heaps {
protected:
    void expect_all_through(const std::string& name, size_t functions = kFamily.size()) const {
        const std::string library = run("ls /usr/lib/*/" + name + ".so.[0-9] | tr -d '\\n'").out;
        REQUIRE(!library.empty(), name);
        observe("--alloc-interval 1", "heap family", library);
        expect_exactly({kFamily.begin(), kFamily.begin() + static_cast<int>(functions)});
        must("rm -f ready go done end profile.ecap");
        observe("--alloc-interval 1", "operators new", library);
        expect_exactly(kOperators);
    }
};
FOR_EACH(OtherAllocators, "preloaded", "probed");

TEST_P(OtherAllocators, Jemalloc) {
    expect_all_through("libjemalloc");
}

TEST_P(OtherAllocators, Tcmalloc) {
    expect_all_through("libtcmalloc_minimal");
}

TEST_P(OtherAllocators, Mimalloc) {
    expect_all_through("libmimalloc");
}

class WithoutSets : public Heaps {};
FOR_EACH(WithoutSets, "links");

TEST_P(WithoutSets, TheWholeFamilyIsCountedOnce) {
    observe("--alloc-interval 1", "heap family");
    expect_exactly(kFamily);
}

TEST_F(Commands, AStaticOneIsProbedFromItsStart) {
    must("erecord -e alloc --alloc-interval 1 --max-overhead 100 -- heap_static family");
    const Recording live = weigh("live");
    for (const Site& site : kFamily) {
        EXPECT_EQ(live.count(at(site.function)), site.held) << site.function << live.show();
    }
}

// The recorder is held up just where it asks whether the process is still there.
TEST_F(Commands, AnExitWhileItsProbesArePlannedLosesNoBlock) {
    REQUIRE(has_program("strace"), "strace");
    must(R"(strace -o calls -e 'inject=/^p?poll$:delay_enter=500000' erecord -e alloc \
                --alloc-interval 1 --max-overhead 100 -- heap_static family go 2> messages &
            await test -e ready; sleep 0.2; touch go end; wait $!)");
    EXPECT_EQ(weigh("live").count(at("map_and_trim")), 5 * kMiB);
    EXPECT_EQ(book("live", ".lost.total"), 0);
    EXPECT_THAT(sandbox_.read("messages"), ::testing::Not(HasSubstr("a moment later")));
}

// Its loader has a malloc, and the recorder sees that well before the sampler.
TEST_F(Commands, OneOnMuslIsNotProbedWhileItLoadsTheSampler) {
    REQUIRE(has_program("strace"), "strace");
    must(R"(erecord -e alloc --alloc-interval 1 -- \
                strace -o calls -e 'inject=/^open:delay_enter=80000' heap_musl family 2> messages)");
    EXPECT_EQ(weigh("live").count(at("by_malloc")), 10'000);
    EXPECT_THAT(sandbox_.read("messages"), ::testing::Not(HasSubstr("warning")));
}

TEST_F(Commands, OneOnMuslThatDropsTheSamplerIsProbedAfterAll) {
    must(R"(erecord -e alloc --alloc-interval 1 --max-overhead 100 -- \
                env -u LD_PRELOAD heap_musl family go 2> messages &
            await grep -q 'its allocator is probed' messages; touch go end; wait $!)");
    EXPECT_EQ(weigh("live").count(at("by_malloc")), 10'000);
}

TEST_F(Commands, ThreadsThatArePreemptedKeepTheirOwnSamples) {
    must("erecord -e cpu,alloc -F 999 --alloc-interval 8K --map-size ring=128M -- heap threads");
    const Recording alloc = weigh("alloc");
    EXPECT_THAT(alloc.count(";churn_on_thread;churn_small$"), near_total(128e6, 8192));
    EXPECT_EQ(weigh("live").count("churn_small"), 0);
    EXPECT_EQ(book("alloc", ".lost.total"), 0);
}

TEST_F(Commands, AFullRingMakesNoFalseLeak) {
    must(R"(erecord -e alloc --alloc-interval 1 --map-size ring=64K -- heap busy go & recorder=$!
            await test -e ready; touch go; sleep 0.3
            kill -STOP $recorder; touch stop; await test -e done; kill -CONT $recorder
            touch end; await_exit $recorder)");
    EXPECT_GT(book("alloc", ".lost.ring_full"), 0);
    EXPECT_GT(weigh("alloc").count(at("busy")), 0);
    EXPECT_EQ(weigh("live").count(at("busy")), 0);
}

}  // namespace
}  // namespace test
