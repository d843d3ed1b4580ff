#pragma once

#include <cstdint>
#include <optional>
#include <random>

#include "record/source/tick_plan.h"

namespace erecord {

// Which ticks become samples. A timer that threads have inherited keeps its period, so ticks are
// left out as they are read.
class TickThinner {
public:
    explicit TickThinner(const std::optional<FastTimer>& timer) : fast_timer_(timer) {}

    // How many samples the next tick counts as: `weight` for one of each so many, or else 0.
    uint32_t count_next(uint32_t weight) {
        if (fast_timer_ && fast_timer_->is_surplus()) {
            return 0;
        }
        if (ticks_left_ == 0 || weight != weight_) {
            ticks_left_ = weight_ = weight;
            taken_at_ = random_() % weight;
        }
        return --ticks_left_ == taken_at_ ? weight : 0;
    }

private:
    std::optional<FastTimer> fast_timer_;
    uint32_t weight_ = 1;
    uint32_t ticks_left_ = 0;
    uint32_t taken_at_ = 0;
    std::minstd_rand random_{std::random_device()()};
};

}  // namespace erecord
