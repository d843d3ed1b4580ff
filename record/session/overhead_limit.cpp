#include "record/session/overhead_limit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "record/system/clock.h"

namespace erecord {
namespace {

// What the first samples cost is the start-up's, which no rate would change.
constexpr uint64_t kStartUpNs = 90 * kMillisecond;
constexpr uint64_t kShortestWindowNs = 250 * kMillisecond;
constexpr uint64_t kUsualWindowNs = 900 * kMillisecond;
constexpr uint64_t kTicksPerWindow = 200;
// The targets' CPU time is known only by their ticks.
constexpr uint64_t kFewestTicksPerWindow = 8;
constexpr double kMemoryNs = 3.0 * kSecond;
// Of one CPU. A recorder with no samples at all comes near it, so it is always allowed.
constexpr double kIdleShare = 0.0005;

// Shares of what is allowed. A change of rate restarts the timers and so loses a tick, which
// calls for few changes.
constexpr double kTooMuch = 0.9;
constexpr double kAim = 0.7;
constexpr double kTooLittle = 0.5;
constexpr uint64_t kHeldBeforeRaisingNs = 3 * kSecond;
constexpr uint64_t kTicksBeforeRaising = 40;
constexpr double kSteepestRaise = 8;

}  // namespace

OverheadLimit::OverheadLimit(double percent, uint32_t frequency_hz, uint64_t start_ns)
    : percent_(percent),
      frequency_hz_(frequency_hz),
      last_{.time_ns = start_ns},
      changed_ns_(start_ns) {}

uint64_t OverheadLimit::tick_ns() const {
    return kSecond * weight_ / frequency_hz_;
}

bool OverheadLimit::wants_reading(uint64_t now_ns) const {
    const uint64_t window_ns =
        std::max(std::clamp(kTicksPerWindow * tick_ns(), kShortestWindowNs, kUsualWindowNs),
                 kFewestTicksPerWindow * tick_ns());
    return now_ns >= last_.time_ns + (has_started_ ? window_ns : kStartUpNs);
}

bool OverheadLimit::adjust(const Reading& reading) {
    const Reading before = std::exchange(last_, reading);
    if (!std::exchange(has_started_, true)) {
        return false;
    }
    const auto since = [&](uint64_t Reading::*total) {
        return static_cast<double>(reading.*total - before.*total);
    };
    const double kept = std::exp(-since(&Reading::time_ns) / kMemoryNs);
    cost_ns_ = kept * cost_ns_ + since(&Reading::cost_ns);
    allowed_ns_ = kept * allowed_ns_ + std::max(percent_ / 100 * since(&Reading::targets_cpu_ns),
                                                kIdleShare * since(&Reading::time_ns));
    const double use = cost_ns_ / allowed_ns_;
    const uint64_t held_ns = reading.time_ns - changed_ns_;
    was_out_of_reach_ |= use > 1 && weight_ == frequency_hz_ && held_ns >= kHeldBeforeRaisingNs;
    const uint32_t weight = choose_weight(use, held_ns);
    if (weight == weight_) {
        return false;
    }
    weight_ = weight;
    changed_ns_ = reading.time_ns;
    cost_ns_ = allowed_ns_ = 0;
    highest_lately_ = std::max(highest_lately_, weight);
    highest_ = std::max(highest_, weight);
    return true;
}

// A sample costs more at a lower rate. So going down in proportion takes a few steps, and going up
// in proportion never goes too far.
uint32_t OverheadLimit::choose_weight(double use, uint64_t held_ns) const {
    const bool may_raise =
        held_ns >= std::max(kHeldBeforeRaisingNs, kTicksBeforeRaising * tick_ns());
    if (use <= kTooMuch && (use >= kTooLittle || !may_raise)) {
        return weight_;
    }
    const double weight = std::ceil(weight_ * std::max(use / kAim, 1 / kSteepestRaise));
    return static_cast<uint32_t>(std::min<double>(weight, frequency_hz_));
}

uint32_t OverheadLimit::take_highest_weight() {
    return std::exchange(highest_lately_, weight_);
}

void OverheadLimit::add_warnings(std::vector<std::string>& warnings) const {
    if (highest_lately_ > 1) {
        warnings.push_back(fmt::format(
            "to keep its cost under {}% of the targets' CPU (--max-overhead), erecord sampled less "
            "often than -F; such a sample counts as several, so times and shares stay true",
            percent_));
    }
    if (was_out_of_reach_) {
        warnings.push_back(fmt::format(
            "the cost passed {}% (--max-overhead) even at 1 Hz, as following processes and events "
            "does not depend on the rate; record less of the machine, or raise the limit",
            percent_));
    }
}

std::string OverheadLimit::describe() const {
    const auto hz = [this](uint32_t weight) { return std::lround(1.0 * frequency_hz_ / weight); };
    return highest_ == 1 ? ""
                         : fmt::format("{} Hz at the lowest and {} Hz at the end (--max-overhead)",
                                       hz(highest_), hz(weight_));
}

}  // namespace erecord
