#pragma once

#include <functional>
#include <memory>

#include "bpf/core/core_wire.h"
#include "record/model/event_source.h"
#include "record/model/event_types.h"
#include "record/source/bpf/bpf_object.h"
#include "record/source/bpf/bpf_programs.h"
#include "record/source/bpf/map_sizes.h"
#include "record/source/live_source.h"

namespace erecord {

// The recorder's half of a type of event that has its own BPF object.
class BpfEvent {
public:
    virtual ~BpfEvent() = default;

    // One for each type of event that it takes stacks of.
    virtual std::vector<EventObject> objects() const = 0;

    virtual void sample_on(int cpu) = 0;
    virtual void stop() = 0;
    // Once sampling has begun, takes up those that were going on already.
    virtual void take_up_running(const std::function<bool(uint32_t pid)>& /*is_target*/,
                                 uint32_t /*period*/, EventSink& /*sink*/) {}
    // As that of LiveSource, where `cpu_stats` does not tell its programs.
    virtual void set_weight(uint32_t /*weight*/) {}
    // Null unless it probes heaps.
    virtual HeapProber* prober() { return nullptr; }

    // Any record of this event. What a RECORD_OWN holds follows the header.
    virtual void on_record(const sample_header& header, EventSink& sink) = 0;
    virtual void after_drain(EventSink& /*sink*/) {}
    // When to drain again, at the latest.
    virtual uint64_t next_look_ns() const { return kForever; }
    // After the period's records and counts.
    virtual void end_period(uint32_t period, uint64_t end_ns, bool ends_segment,
                            EventSink& sink) = 0;
    virtual void add_totals(SourceTotals& totals) const = 0;
};

// Throws Error.
using BpfEventsMaker =
    std::function<std::vector<std::unique_ptr<BpfEvent>>(const BpfPrograms&, const MapSizes&)>;

struct BpfEventMaker {
    const EventType& type;
    // Throws Error.
    std::unique_ptr<BpfEvent> (*make)(const BpfPrograms& programs, const MapSizes& sizes,
                                      const SamplingSettings& sampling);
};

}  // namespace erecord
