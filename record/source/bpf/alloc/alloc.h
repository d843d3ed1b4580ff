#pragma once

#include <memory>

#include "record/source/bpf/bpf_event.h"

namespace erecord {

// What allocates memory, and what of it is still held.
std::unique_ptr<BpfEvent> make_alloc(const BpfPrograms& programs, const MapSizes& sizes,
                                     const SamplingSettings& sampling);

inline constexpr BpfEventMaker kAllocMaker{event_type("alloc"), make_alloc};

}  // namespace erecord
