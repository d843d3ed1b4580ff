#pragma once

#include <algorithm>
#include <cstdint>

#include "record/system/clock.h"

namespace erecord {

// When process events may wake the recorder. They come from the whole machine, and on a busy one
// waking for each would cost more than all the samples. So events are followed by a nap: a short
// one while targets are loading new code, and longer ones otherwise.
class NapSchedule {
public:
    static constexpr uint64_t kShortestNapNs = kMillisecond;
    static constexpr uint64_t kLongestNapNs = 250 * kMillisecond;
    // How long a program is given to load its libraries.
    static constexpr uint64_t kAlertNs = 250 * kMillisecond;

    explicit NapSchedule(uint64_t longest_nap_ns) : longest_nap_ns_(longest_nap_ns) {}

    // A target ran a program or mapped a file that is not familiar.
    void on_new_code(uint64_t now_ns) {
        alert_until_ns_ = now_ns + kAlertNs;
        nap_ns_ = kShortestNapNs;
        nap_until_ns_ = std::min(nap_until_ns_, now_ns + nap_ns_);
    }

    // `fill` is the share of the fullest buffer that the events took.
    void on_events(uint64_t now_ns, double fill) {
        nap_ns_ = now_ns < alert_until_ns_ ? kShortestNapNs
                  : fill > kCrowded        ? std::max(nap_ns_ / 4, kShortestNapNs)
                                           : std::min(nap_ns_ * 2, longest_nap_ns_);
        nap_until_ns_ = now_ns + nap_ns_;
    }

    uint64_t nap_until_ns() const { return nap_until_ns_; }
    bool is_in_long_nap(uint64_t now_ns) const { return nap_until_ns_ > now_ns + kShortestNapNs; }

private:
    static constexpr double kCrowded = 0.125;

    uint64_t longest_nap_ns_;
    uint64_t alert_until_ns_ = 0;
    uint64_t nap_ns_ = kShortestNapNs;
    uint64_t nap_until_ns_ = 0;
};

}  // namespace erecord
