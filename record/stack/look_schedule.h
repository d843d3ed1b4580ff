#pragma once

#include <algorithm>
#include <cstdint>

#include "record/model/mapping.h"
#include "record/system/clock.h"

namespace erecord {

// When to look at samples whose code only their process can name.
class LookSchedule {
public:
    // What it has not been asked by its exit stays unknown, so a sample may wait only for a small
    // share of its age.
    void on_birth(uint64_t born_ns) { born_ns_ = std::max(born_ns_, born_ns); }
    // It may replace its code at any rate: it is new to us, or has just outrun us.
    void on_doubt(uint64_t now_ns) { doubted_ns_ = now_ns; }

    uint64_t next_look_ns(uint64_t now_ns) {
        if (doubted_ns_ == 0) {
            return kForever;
        }
        const auto since = [=](uint64_t time_ns) { return now_ns - std::min(now_ns, time_ns); };
        const uint64_t pause_ns =
            std::min(since(born_ns_) / kAgePerPause, since(doubted_ns_) / kTrustPerPause);
        const uint64_t due_ns = now_ns + std::max(pause_ns, kShortestPauseNs);
        next_look_ns_ = now_ns >= next_look_ns_ ? due_ns : std::min(next_look_ns_, due_ns);
        return next_look_ns_;
    }

private:
    static constexpr uint64_t kAgePerPause = 128;
    static constexpr uint64_t kTrustPerPause = 8;
    static constexpr uint64_t kShortestPauseNs = 10 * kMillisecond;

    uint64_t born_ns_ = 0;
    uint64_t doubted_ns_ = 0;
    uint64_t next_look_ns_ = 0;
};

}  // namespace erecord
