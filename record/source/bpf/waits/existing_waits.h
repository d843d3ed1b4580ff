#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "record/model/event_source.h"

namespace erecord {

// Begins a wait for each thread of a target that is asleep now, as no switch will. Its stack is
// read from here, and so has no interpreter frames. Returns whether all could be begun.
// `sleepers` is the iterator's link, and `waiters` the map.
bool open_existing_waits(int sleepers, int waiters, uint32_t period,
                         const std::function<bool(uint32_t pid)>& is_target, EventSink& sink);

// What a wait that was passed over would have had.
struct LateStack {
    uint64_t stack_id = 0;
    uint64_t lock = 0;
};

// Likewise defines the stacks of threads whose waits lack them, and are still going on. `wanted`
// has the seals of those waits by their keys in the map, as the result has the stacks.
std::map<uint32_t, LateStack> take_late_stacks(int sleepers, int waiters,
                                               const std::map<uint32_t, uint64_t>& wanted,
                                               EventSink& sink);

}  // namespace erecord
