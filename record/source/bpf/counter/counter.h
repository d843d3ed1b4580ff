#pragma once

#include <memory>

#include "record/source/bpf/bpf_event.h"
#include "record/source/perf/process_events.h"

namespace erecord {

// A counter or a tracepoint. `events` hears of throttling. All must outlive it. Throws Error.
std::unique_ptr<BpfEvent> make_counter(const RecordedCounter& counter, const BpfPrograms& programs,
                                       const MapSizes& sizes, const SamplingSettings& sampling,
                                       const ProcessEvents& events);

}  // namespace erecord
