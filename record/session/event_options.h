#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "record/source/sampling_settings.h"

namespace erecord {

// The options that say what to record of a target, as they were typed.
struct EventWords {
    std::vector<std::string> events, label_keys;
    std::array<bool, ecap::kSeriesCount> flags{};
    std::optional<std::string> alloc_interval, period, waker_threshold;
    bool wants_no_wakers = false;
    bool has_frequency = false;
};

// Throws Error for wrong usage, and for an event that this machine lacks.
void interpret_events(const EventWords& words, SamplingSettings& sampling);

bool asks_for_list(const std::vector<std::string>& lists);
// What `-e list` prints.
std::string describe_events();

}  // namespace erecord
