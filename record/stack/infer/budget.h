#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

namespace erecord::infer {

// How many instructions the analysis may decode. It grows with the samples, so that the cost of
// code that is always new stays in proportion to theirs.
class Budget {
public:
    static constexpr int64_t kMostForAddress = 1'000'000;
    static constexpr int64_t kMostSaved = 10'000'000;
    static constexpr int64_t kForEachSample = 1000;

    // No analysis begins while `is_urgent` says so: a stack that is cut is better than a lost
    // sample.
    explicit Budget(std::function<bool()> is_urgent = {}) : is_urgent_(std::move(is_urgent)) {}

    void on_sample() { left_ = std::min(left_ + kForEachSample, kMostSaved); }
    // Work that has begun may overdraw it, or else a long function would never be done.
    bool is_spent() const { return left_ <= 0 || (is_urgent_ && is_urgent_()); }
    void note_refusal() { ++refusals_; }
    uint64_t refusals() const { return refusals_; }
    int64_t left() const { return left_; }
    void charge(int64_t instructions) { left_ -= instructions; }

private:
    std::function<bool()> is_urgent_;
    uint64_t refusals_ = 0;
    int64_t left_ = kMostSaved;
};

}  // namespace erecord::infer
