// A counter that takes turns with others on the hardware sees only a part of its events. Valid as
// C and as C++.
#pragma once

#include <linux/types.h>

// Stands for a scale of 1.
#define WHOLE_SCALE 1024ULL
#define SCALE_WINDOW_NS 1000000000ULL

struct counter_times {
    __u64 enabled_ns;
    __u64 running_ns;
};

// Two earlier readings. The scale is that of the time since the older: one to two windows.
struct multiplexing {
    struct counter_times older;
    struct counter_times newer;
    __u64 was_scaled;
};

static inline __attribute__((always_inline)) __u64 scale_at(struct multiplexing* past,
                                                            struct counter_times now) {
    // A CPU that has come back has a new counter.
    if (now.enabled_ns < past->newer.enabled_ns || now.running_ns < past->newer.running_ns) {
        past->older = past->newer = (struct counter_times){0, 0};
    }
    if (now.enabled_ns - past->newer.enabled_ns >= SCALE_WINDOW_NS) {
        past->older = past->newer;
        past->newer = now;
    }
    __u64 enabled_ns = now.enabled_ns - past->older.enabled_ns;
    __u64 running_ns = now.running_ns - past->older.running_ns;
    // The two clocks of a thread's counters drift a little, also where it has the hardware to
    // itself.
    if (running_ns == 0 || enabled_ns <= running_ns + running_ns / 100) {
        return WHOLE_SCALE;
    }
    past->was_scaled = 1;
    return enabled_ns * WHOLE_SCALE / running_ns;
}
