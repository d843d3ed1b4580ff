#pragma once

#include <string_view>

#include "format/capture/series.h"
#include "record/model/event_types.h"

namespace erecord {

// How much of one type of event happened to one thread, under one stack.
struct Measurement {
    const EventType* type = nullptr;
    // Of the last of them, on CLOCK_MONOTONIC.
    uint64_t time_ns = 0;
    uint32_t tid = 0;
    std::string_view thread_name;
    uint32_t count = 0;
    // 0 for an event that is on no CPU.
    uint32_t cpu_plus_one = 0;
    ecap::Values values{};
    // Of an event that begins something which is held until a BlockChange ends it; 0 for none.
    uint64_t block_id = 0;
    // It may be garbage, and counts as held only once it is confirmed.
    bool awaits_confirmation = false;
    ecap::Queueing queueing = ecap::Queueing::kNone;
};

}  // namespace erecord
