#include "record/source/perf/sample_books.h"

#include <algorithm>
#include <ctime>
#include <utility>

namespace erecord {
namespace {

// A share of the CPU time, for the ways in which the kernel's books differ from any timer.
constexpr double kTolerance = 0.1;
// A further share of the time in the kernel. A thread is charged for waking its CPU and for the
// switch to it, where no timer sees it run.
constexpr double kToleranceInKernel = 0.5;

uint64_t scheduler_tick_ns() {
    timespec resolution{};
    ::clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return resolution.tv_nsec;
}

}  // namespace

void SampleBooks::on_sample(uint32_t count) {
    seen_ += count;
    new_samples_ += count;
}

void SampleBooks::on_weight(uint32_t weight) {
    weight_ = weight;
    highest_weight_ = std::max(highest_weight_, weight);
}

void SampleBooks::on_full_ring(uint64_t samples, bool are_anyones) {
    const uint64_t more = samples - std::min(samples, all_ring_full_);
    all_ring_full_ += more;
    if (are_anyones) {
        anyones_ring_full_ += more;
    } else {
        ring_full_ += more;
        new_samples_ += more;
    }
}

Shortfall::Stretch SampleBooks::to_stretch(const CpuTimeReading& reading) const {
    const auto to_samples = [this](uint64_t ns) { return static_cast<double>(ns) / period_ns_; };
    const double all = to_samples(reading.used.total_ns());
    const double due = sees_kernel_ ? all : to_samples(reading.used.user_ns);
    // The kernel tells its own time from the user's only by sampling.
    const double of_split =
        due == all ? 0 : to_samples(scheduler_tick_ns()) * due * (all - due) / all;
    const double unit = to_samples(CpuTime::clock_tick_ns());
    const double of_rounding = reading.rounded_counters * unit * unit / 6;
    return {
        .due = due,
        .taken = static_cast<double>(new_samples_),
        .variance = due * highest_weight_ + of_split + of_rounding,
        .tolerance = kTolerance * all +
                     (sees_kernel_ ? kToleranceInKernel * to_samples(reading.used.kernel_ns) : 0)};
}

bool SampleBooks::would_lack(const CpuTimeReading& reading) const {
    Shortfall trial = shortfall_;
    trial.add(to_stretch(reading));
    return trial.take() != 0;
}

void SampleBooks::put_off(const CpuTimeReading& reading) {
    shortfall_.add(to_stretch(reading));
    new_samples_ = 0;
    highest_weight_ = weight_;
    is_partial_ |= reading.is_partial;
}

void SampleBooks::compare_with(const CpuTimeReading& reading) {
    put_off(reading);
    const uint64_t anyones = std::exchange(anyones_ring_full_, 0);
    const uint64_t explained = shortfall_.explain(anyones);
    if (std::exchange(is_partial_, false)) {
        ring_full_ += anyones;
        // Their time may still show.
        new_samples_ = anyones - explained;
    } else {
        ring_full_ += explained;
    }
    (is_throttled_ ? throttled_ : unsampled_) += shortfall_.take();
    is_throttled_ = is_throttled_ && shortfall_.is_in_doubt();
}

void SampleBooks::add_losses(std::vector<ecap::Loss>& losses, std::string cure_for_full_ring,
                             std::string cure_for_unsampled) const {
    losses.push_back({"ring_full", ring_full_, std::move(cure_for_full_ring)});
    losses.push_back({"unsampled_estimate", unsampled_, std::move(cure_for_unsampled)});
    losses.push_back({"throttled_estimate", throttled_, "a lower -F"});
}

}  // namespace erecord
