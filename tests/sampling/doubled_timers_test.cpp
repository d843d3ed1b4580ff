#include "record/source/perf/doubled_timers.h"

#include <gtest/gtest.h>
#include <unistd.h>

namespace erecord {
namespace {

TEST(DoubledTimers, CountOnlyTheFirstOnEachCpuWhileTheThreadLives) {
    constexpr uint32_t kEnded = 1 << 22;
    const auto alive = static_cast<uint32_t>(::gettid());
    DoubledTimers timers;
    for (const uint32_t tid : {alive, kEnded}) {
        EXPECT_FALSE(timers.is_double(tid, 0, 10));
        EXPECT_TRUE(timers.is_double(tid, 0, 20));
        EXPECT_FALSE(timers.is_double(tid, 1, 21));
        EXPECT_FALSE(timers.is_double(tid, 0, 10));
    }
    timers.forget_ended_threads();
    EXPECT_TRUE(timers.is_double(alive, 0, 20));
    EXPECT_FALSE(timers.is_double(kEnded, 0, 20));
}

}  // namespace
}  // namespace erecord
