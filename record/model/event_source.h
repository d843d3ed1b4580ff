#pragma once

#include <vector>

#include "record/model/block_change.h"
#include "record/model/ended_waits.h"
#include "record/model/process_event.h"
#include "record/model/raw_event.h"

namespace erecord {

class EventSink {
public:
    virtual ~EventSink() = default;
    virtual void on_event(const RawEvent& event) = 0;
    virtual void on_count(const RawCount& count) = 0;
    virtual void on_ended(const RawEndedWaits& /*ended*/) {}
    virtual void on_block(const BlockChange& /*change*/) {}
    // For a source that cannot tell targets from others, before it counts the event as taken.
    virtual bool is_of_target(const RawEvent& /*event*/) { return true; }
};

// Where events come from.
class EventSource {
public:
    virtual ~EventSource() = default;
    // Hands over the events that were waiting when it was called.
    virtual void drain(EventSink& sink) = 0;
    // Hands over all events up to now and none after. After `ends_segment`, later events define
    // their stacks again.
    virtual void end_period(EventSink& sink, bool ends_segment) = 0;
    // Whether so much is waiting that slow work would cost events.
    virtual bool is_half_full() const { return false; }
};

// Where news of processes comes from.
class ProcessFeed {
public:
    virtual ~ProcessFeed() = default;
    // Every event up to now that was not returned before, in the order of their times.
    virtual std::vector<ProcessEvent> take() = 0;
    // The time of the last `take`.
    virtual uint64_t horizon_ns() const = 0;
};

}  // namespace erecord
