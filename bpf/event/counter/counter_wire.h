// What the two halves of this event both read. Valid as C and as C++.
#pragma once

#include "bpf/core/core_wire.h"
#include "bpf/core/multiplexing.h"

enum counter_kind { COUNTER_SOFTWARE, COUNTER_HARDWARE, COUNTER_TRACEPOINT };

// Fixed before loading. The object is loaded once for each counter.
struct counter_settings {
    // The program sees each event but the hardware's, and takes one in so many. With 0, about
    // `frequency_hz` a second.
    __u64 period;
    __u32 frequency_hz;
    __u32 kind;
};

// A run of events, of which one is sampled and stands for all.
struct stratum {
    __u64 size;
    __u64 left;
    // The sample is due when so many are left.
    __u64 chosen;
    // Events so far, halved each second.
    __u64 recent;
    __u64 halved_ns;
    __u64 period;
};

// One per CPU, written by that CPU alone and mapped by the recorder.
struct counter_stats {
    // Set by the recorder while this CPU's events are wanted.
    __u64 is_on;
    struct stratum stratum;
    struct multiplexing multiplexing;
    __u64 lost_to_ring;
    __u64 lost_to_nesting;
    __u64 lost_to_pids;
    __u64 lost_to_namespace;
} __attribute__((aligned(64)));
