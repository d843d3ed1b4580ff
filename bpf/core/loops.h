// Loops for the places that lack the helper bpf_loop: old kernels and the recorder.
#pragma once

#if defined(FOR_OLD_KERNELS) || !defined(__bpf__)
// The barrier keeps the test at the end: before Linux 6.7 a loop must be closed by a jump.
#define bpf_loop(turns, step, context, flags)                                              \
    for (__u64 turn = 0, last_turn = (turns); turn < last_turn && !step(turn, context);) { \
        ++turn;                                                                            \
        barrier_var(turn);                                                                 \
    }
#endif

// The verifier follows each turn of such a loop, but a global function only once. So a loop that is
// long, or whose step is, goes by `repeat`, and REPEATABLE puts so many turns into such a function.
// `turns`, or else `most`, must be fixed by the time of loading. `context` is this CPU's sample.
#ifdef FOR_OLD_KERNELS
#define REPEATABLE(step, turns_per_call)                                   \
    __noinline int step##_from(__u64 first, __u64 end) {                   \
        struct sample* sample = this_cpu_sample();                         \
        _Pragma("nounroll") for (int i = 0; i < (turns_per_call); i++) {   \
            if (!sample || first + i >= end || step(first + i, &sample)) { \
                return true;                                               \
            }                                                              \
        }                                                                  \
        return false;                                                      \
    }                                                                      \
    enum { step##_turns = (turns_per_call) }
#define repeat_within(most, turns, step, context)                            \
    _Pragma("nounroll") for (__u64 first = 0, bound = (most), end = (turns); \
                             first < bound && !step##_from(first, end);) {   \
        first += step##_turns;                                               \
    }
#else
#define REPEATABLE(step, turns_per_call) _Static_assert((turns_per_call) > 0, "")
#define repeat_within(most, turns, step, context) bpf_loop(turns, step, context, 0)
#endif
#define repeat(turns, step, context) repeat_within(turns, turns, step, context)

// For a step that only calls a global function, and for one that does its own work.
#define THIN_STEPS 64
#define THICK_STEPS 1
