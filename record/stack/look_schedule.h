#pragma once

#include <algorithm>
#include <cstdint>

#include "record/model/mapping.h"
#include "record/system/clock.h"

namespace erecord {

// When to look at samples whose code only the process can name. What it has not been asked by its
// exit stays unknown, so a sample may wait for a small share of the youngest such process's age.
class LookSchedule {
public:
    void on_birth(uint64_t born_ns) { young_since_ns_ = std::max(young_since_ns_, born_ns); }

    uint64_t next_look_ns(uint64_t now_ns) {
        if (young_since_ns_ == 0) {
            return kForever;
        }
        const uint64_t age_ns = now_ns - std::min(now_ns, young_since_ns_);
        const uint64_t due_ns = now_ns + std::max(age_ns / kAgePerPause, kShortestPauseNs);
        next_look_ns_ = now_ns >= next_look_ns_ ? due_ns : std::min(next_look_ns_, due_ns);
        return next_look_ns_;
    }

private:
    static constexpr uint64_t kAgePerPause = 128;
    static constexpr uint64_t kShortestPauseNs = 10 * kMillisecond;

    uint64_t young_since_ns_ = 0;
    uint64_t next_look_ns_ = 0;
};

}  // namespace erecord
