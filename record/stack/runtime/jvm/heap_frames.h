#pragma once

#include "record/stack/runtime/jvm/callers.h"

// The frames of a virtual thread that are still in the heap.
namespace erecord::jvm {

// Whether the walk is at the stub to which the last frame on the stack returns, to fetch more.
bool is_at_return_barrier(const Step& step);

// Goes on in the next chunk after `frame`, or ends the walk with it.
OwnFrame go_to_next_chunk(const Step& step, OwnFrame frame);

}  // namespace erecord::jvm
