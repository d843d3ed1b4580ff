#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/capture/capture_writer.h"
#include "record/source/perf/cpu_time.h"
#include "record/source/perf/shortfall.h"

namespace erecord {

// What became of the samples that the perf backend's targets were due: seen, lost to a full ring,
// or, going by their CPU time, never taken.
class SampleBooks {
public:
    SampleBooks(uint64_t period_ns, bool sees_kernel)
        : period_ns_(period_ns), sees_kernel_(sees_kernel) {}

    void on_sample(uint32_t count);
    void on_weight(uint32_t weight);
    void on_throttle() { was_throttled_ = is_throttled_ = true; }
    // A running total. With `are_anyones`, it is open how many of the new ones were targets'.
    void on_full_ring(uint64_t samples, bool are_anyones);
    // Once the samples up to that reading have been seen.
    void compare_with(const CpuTimeReading& reading);
    // Whether that would find samples missing.
    bool would_lack(const CpuTimeReading& reading) const;
    // Leaves it to the next comparison.
    void put_off(const CpuTimeReading& reading);

    uint64_t seen() const { return seen_; }
    uint64_t taken() const { return seen_ + ring_full_ + unsampled_ + throttled_; }
    bool was_throttled() const { return was_throttled_; }
    void add_losses(std::vector<ecap::Loss>& losses, std::string cure_for_full_ring,
                    std::string cure_for_unsampled) const;

private:
    Shortfall::Stretch to_stretch(const CpuTimeReading& reading) const;

    uint64_t period_ns_;
    bool sees_kernel_;
    Shortfall shortfall_;
    uint64_t seen_ = 0;
    uint64_t ring_full_ = 0;
    uint64_t unsampled_ = 0;
    uint64_t throttled_ = 0;
    // Targets' or not.
    uint64_t all_ring_full_ = 0;
    uint32_t weight_ = 1;
    bool was_throttled_ = false;

    // Since the last comparison.
    uint64_t new_samples_ = 0;
    uint64_t anyones_ring_full_ = 0;
    uint32_t highest_weight_ = 1;
    bool is_partial_ = false;
    // Since the last time that nothing was in doubt.
    bool is_throttled_ = false;
};

}  // namespace erecord
