// The classes of a histogram of times. Valid as C and as C++.
#pragma once

#include <linux/types.h>

// The first eight are this wide, and from there each doubling has eight. So the middle of a class
// is within 2 microseconds or 6.25% of all that it holds. Class 0 stands for an unknown length.
#define LENGTH_STEP_NS 4096ULL
#define CLASSES_PER_DOUBLING 8
// It holds all from 2.4 hours on.
#define LAST_LENGTH_CLASS 233

static inline __attribute__((always_inline)) __u32 length_class_of(__u64 length_ns) {
    __u64 steps = length_ns / LENGTH_STEP_NS;
    __u64 doublings = 0;
    // Without branches, which the BPF verifier would follow one by one.
    for (__u64 shift = 32; shift != 0; shift /= 2) {
        __u64 taken = (0 - ((steps >> shift) / CLASSES_PER_DOUBLING)) >> 63;
        steps >>= taken * shift;
        doublings += taken * shift;
    }
    __u64 found = 1 + doublings * CLASSES_PER_DOUBLING + steps;
    return found < LAST_LENGTH_CLASS ? found : LAST_LENGTH_CLASS;
}

static inline __u64 start_of_length_class(__u32 length_class) {
    __u64 index = length_class - 1;
    __u64 doublings = index < CLASSES_PER_DOUBLING ? 0 : index / CLASSES_PER_DOUBLING - 1;
    return (index - doublings * CLASSES_PER_DOUBLING) * LENGTH_STEP_NS << doublings;
}
