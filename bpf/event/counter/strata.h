// Which events are sampled. They are cut into runs, and one of each run is taken at random. So no
// rhythm of the target can hide from it, and a total is off by less than one run.
#pragma once

#include "bpf/core/maps.h"
#include "bpf/event/counter/counter_wire.h"

#define HALF_LIFE_NS 1000000000ULL

const volatile struct counter_settings counter SEC(".rodata.counter");

// A run grows with the recent events. Then a steady stream gets `frequency_hz` samples a second,
// and a burst of any size gets a few hundred, of which the last stand for under 1% of it each.
static __always_inline __u64 size_for_rate(struct stratum* run) {
    __u64 halvings = (bpf_ktime_get_ns() - run->halved_ns) / HALF_LIFE_NS;
    run->halved_ns += halvings * HALF_LIFE_NS;
    run->recent += run->size - run->left;
    run->recent = halvings < 64 ? run->recent >> halvings : 0;
    // 7/10 is the logarithm of 2.
    return 1 + run->recent * 7 / 10 / counter.frequency_hz;
}

// How many events this one stands for; 0 to pass it over.
static __always_inline __u64 draw(struct stratum* run, __u64 thinning) {
    bool goes_by_rate = counter.kind != COUNTER_HARDWARE && counter.period == 0;
    // The rate may have dropped. To end a run early leaves the sums unbiased.
    if (run->left == 0 || (goes_by_rate && run->period != PERIOD_OF(shared.control))) {
        __u64 size = goes_by_rate                       ? size_for_rate(run)
                     : counter.kind == COUNTER_HARDWARE ? 1
                                                        : counter.period;
        run->left = run->size = size * thinning;
        run->chosen = ((__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % run->size;
        run->period = PERIOD_OF(shared.control);
    }
    return --run->left == run->chosen ? run->size : 0;
}
