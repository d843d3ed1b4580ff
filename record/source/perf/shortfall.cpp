#include "record/source/perf/shortfall.h"

#include <algorithm>
#include <cmath>

namespace erecord {
namespace {

// A recording may look a million times.
constexpr double kDeviations = 5;

}  // namespace

void Shortfall::add(const Stretch& stretch) {
    missing_ += stretch.due - stretch.taken;
    variance_ += stretch.variance;
    tolerance_ += stretch.tolerance;
}

uint64_t Shortfall::explain(uint64_t most) {
    const uint64_t explained = std::min<uint64_t>(most, std::llround(std::max(missing_, 0.0)));
    missing_ -= explained;
    return explained;
}

uint64_t Shortfall::take() {
    const bool is_proven = missing_ > tolerance_ + kDeviations * std::sqrt(variance_);
    if (!is_proven && missing_ > tolerance_) {
        // Later stretches will tell.
        return 0;
    }
    const uint64_t proven = is_proven ? std::llround(missing_) : 0;
    // A surplus wears off, or a long healthy time would hide a later loss.
    missing_ = std::min(missing_ + tolerance_, 0.0);
    variance_ = tolerance_ = 0;
    return proven;
}

}  // namespace erecord
