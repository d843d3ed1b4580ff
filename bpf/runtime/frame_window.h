// Frames that lie one below another are read many at once: a read costs more than its bytes.
#pragma once

#include "bpf/runtime/frames.h"

#define FRAME_WINDOW_BYTES (PAGE_BYTES - OBJECT_WORDS * sizeof(__u64))

// Fills the window with what ends at `end`, from `lowest` at most. The native walk has not begun,
// so its window is free.
__noinline int move_frame_window(__u64 lowest, __u64 end) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    struct interpreter_walk* walk = walk_of(sample);
    __u64 bytes = end - lowest;
    barrier_var(bytes);
    if (bytes > FRAME_WINDOW_BYTES) {
        bytes = FRAME_WINDOW_BYTES;
    }
    walk->window_address = end - bytes;
    walk->window_end = read_user(sample->window, bytes, end - bytes) ? end : 0;
    return walk->window_end != 0;
}

// Null unless the window holds all of it. OBJECT_WORDS may be read there.
static __always_inline const __u64* find_in_window(struct sample* sample, __u64 address,
                                                   __u64 bytes) {
    struct interpreter_walk* walk = walk_of(sample);
    __u64 offset = address - walk->window_address;
    barrier_var(offset);
    return offset < FRAME_WINDOW_BYTES && address + bytes <= walk->window_end
               ? (const __u64*)&sample->window[offset]
               : NULL;
}
