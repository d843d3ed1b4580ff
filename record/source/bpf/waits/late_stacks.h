#pragma once

#include <map>

#include "bpf/event/waits/wait_wire.h"
#include "record/model/event_source.h"
#include "record/model/mapping.h"
#include "record/source/bpf/map_drainer.h"
#include "record/source/bpf/waits/existing_waits.h"

namespace erecord {

// A thread that waits very often has most of its stacks passed over, before anyone knows which wait
// will be long. While that is so, this looks for the long ones, and takes their stacks as they
// last.
class LateStacks {
public:
    // `sleepers` is the iterator's link, and `waiters` the map.
    LateStacks(int sleepers, int waiters) : sleepers_(sleepers), waiters_(waiters) {}

    // `passed_over` is the running total of such waits.
    void look(uint64_t passed_over, EventSink& sink);
    uint64_t next_look_ns() const { return next_look_ns_; }
    // Gives the wait its stack, if that has been taken.
    void complete(struct wait& wait);
    void end_period();

private:
    struct Taken : LateStack {
        uint32_t idle_periods = 0;
    };

    int sleepers_;
    int waiters_;
    MapDrainer drainer_;
    uint64_t passed_over_ = 0;
    uint64_t next_look_ns_ = 0;
    // By the wait's seal.
    std::map<uint64_t, Taken> taken_;
};

}  // namespace erecord
