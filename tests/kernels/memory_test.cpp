#include <gmock/gmock.h>

#include "tests/kernels/guest.h"

namespace test {
namespace {

// Its root is no marker.
const std::string kWhole = "^[^;]+;[^[;]+;(.*;)?main;(.*;)?";

class Allocations : public GuestTest {
protected:
    // Of `heap family`.
    void expect_family(const std::string& program) const {
        const Recording live(sandbox_, "profile.ecap", "--no-inline -e live --comm " + program);
        for (const auto& [function, bytes] : {std::pair{"by_malloc", 10'000},
                                              {"by_calloc", 20'000},
                                              {"by_posix_memalign", 70'000},
                                              {"grow", 900 << 10},
                                              {"for_other_thread", 0},
                                              {"map_and_trim", 5 << 20},
                                              {"map_no_memory", 0}}) {
            EXPECT_EQ(live.count(kWhole + function + "$"), bytes) << function << live.show();
        }
    }
};

TEST_F(Allocations, OfACgroupAreProbedOrTakenFromItsSampler) {
    must(R"(
        mkdir -p /sys/fs/cgroup/heaps probed dormant outside
        start() {
            cd $1; cp $WORKLOADS/heap $1
            [[ $1 == outside ]] || echo $BASHPID > /sys/fs/cgroup/heaps/cgroup.procs
            LD_PRELOAD=$2 exec ./$1 family ../go
        }
        start probed "" &
        start dormant $BUILD/lib/liberecord_alloc.so &
        start outside "" &
        await test -e probed/ready -a -e dormant/ready -a -e outside/ready
        erecord -e alloc --alloc-interval 1 --max-overhead 100 --cgroup /heaps & recorder=$!
        await test -s profile.ecap
        touch go
        await test -e probed/done -a -e dormant/done -a -e outside/done
        kill -INT $recorder
        wait $recorder)");
    expect_family("probed");
    expect_family("dormant");
    EXPECT_EQ(must("ereport folded -e alloc --comm outside"), "");
}

TEST_F(Allocations, OfACommandGoThroughTheSampler) {
    must("erecord -e cpu,alloc --alloc-interval 1 -- sh -c 'heap family; heap_musl family'");
    expect_family("heap");
    expect_family("heap_musl");
}

TEST_F(Allocations, OfGoAreItsOwnSamples) {
    must("erecord -e alloc --map-size ring=64M -- heap_go");
    const Recording live(sandbox_, "profile.ecap", "-e live");
    EXPECT_NEAR(live.count(";main.main;main.keep$"), 64 << 20, 30 << 20) << live.show();
    EXPECT_EQ(live.count("main.drop"), 0);
}

}  // namespace
}  // namespace test
