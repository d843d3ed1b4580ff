// The programs' own cost.
#pragma once

#include "bpf/core/maps.h"

// Reading the clock twice is much of the cost of a run, so the programs time only one in so many.
static __always_inline __u64 start_timing(__u64* runs, __u64 runs_per_timing) {
    return ++*runs % runs_per_timing == 1 ? bpf_ktime_get_ns() : 0;
}

static __always_inline void stop_timing(__u64 from_ns, __u64 runs_per_timing) {
    struct cpu_stats* cpu = from_ns ? this_cpu_stats() : NULL;
    if (cpu) {
        // A tick may interrupt another program that is doing this.
        add_atomically(&cpu->busy_ns, (bpf_ktime_get_ns() - from_ns) * runs_per_timing);
    }
}
