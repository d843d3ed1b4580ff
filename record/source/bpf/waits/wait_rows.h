#pragma once

#include "bpf/event/waits/wait_wire.h"
#include "record/model/event_source.h"

namespace erecord {

// From BPF's sums of waits to our structs.

// Time off the CPU, which may be only a part of its waits.
void pass_on_time(const wait_key& key, const count& part, EventSink& sink);

// Each wait is the time that it was blocked, that in a run queue, or both.
void pass_on_whole(const wait_key& key, const wait_sum& sum, bool has_ended, EventSink& sink);

}  // namespace erecord
