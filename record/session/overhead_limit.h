#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace erecord {

// --max-overhead: chooses how many periods of -F each sample stands for, its weight.
class OverheadLimit {
public:
    // Totals since the recording began.
    struct Reading {
        uint64_t time_ns = 0;
        // The recorder's CPU time and BPF's.
        uint64_t cost_ns = 0;
        uint64_t targets_cpu_ns = 0;
    };

    OverheadLimit(double percent, uint32_t frequency_hz, uint64_t start_ns);

    // A reading costs a little, and says little about too short a time.
    bool wants_reading(uint64_t now_ns) const;
    // To be taken when the samples so far have been dealt with. Returns whether the weight changed.
    bool adjust(const Reading& reading);

    uint32_t weight() const { return weight_; }
    // Of a sample since the last call.
    uint32_t take_highest_weight();
    void add_warnings(std::vector<std::string>& warnings) const;
    // For the summary. Empty where the rate was never lowered.
    std::string describe() const;

private:
    uint64_t tick_ns() const;
    uint32_t choose_weight(double use, uint64_t held_ns) const;

    double percent_;
    uint32_t frequency_hz_;
    Reading last_;
    bool has_started_ = false;
    uint32_t weight_ = 1;
    uint64_t changed_ns_;
    // At this weight, with the past fading.
    double cost_ns_ = 0;
    double allowed_ns_ = 0;
    uint32_t highest_lately_ = 1;
    uint32_t highest_ = 1;
    bool was_out_of_reach_ = false;
};

}  // namespace erecord
