#pragma once

#include <memory>

#include "record/model/event_types.h"
#include "record/source/bpf/bpf_event.h"
#include "record/source/bpf/bpf_programs.h"
#include "record/source/bpf/map_sizes.h"

namespace erecord {

// Where threads wait, and for how long.
std::unique_ptr<BpfEvent> make_waits(const BpfPrograms& programs, const MapSizes& sizes,
                                     const SamplingSettings& sampling);

inline constexpr BpfEventMaker kWaitsMaker{event_type("waits"), make_waits};

}  // namespace erecord
