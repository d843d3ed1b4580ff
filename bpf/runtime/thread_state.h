// Finding the interpreter's state for the current thread. Where it lies among the thread's own
// variables depends on the build and on what else was loaded, and stripped files do not say. So
// the few candidates are tried, and the one that points back at its thread is taken.
#pragma once

#include "bpf/runtime/frames.h"

// Each interpreter that includes this defines it. It leaves the state in the walk's `object`.
static bool is_state_of_thread(struct sample* sample, __u64 address);

static long try_candidate(__u64 index, struct sample** context) {
    struct interpreter_walk* walk = walk_of(*context);
    __u64 address = walk->table[index % TABLE_WORDS];
    // A read that faults is slow, so what cannot be an object is not tried.
    if (!may_be_object(address) || !is_state_of_thread(*context, address)) {
        return STEP_ON;
    }
    walk->frame = address;
    walk->before_state = walk->table[(index - 1) % TABLE_WORDS];
    return STEP_DONE;
}
REPEATABLE(try_candidate, THICK_STEPS);

// Whether one of the words at `table` points at the state, which is then in walk->object.
__noinline int search_for_state(__u64 table, __u64 words) {
    struct sample* sample = this_cpu_sample();
    if (!sample || words > TABLE_WORDS || !may_be_object(table)) {
        return false;
    }
    struct interpreter_walk* walk = walk_of(sample);
    walk->frame = 0;
    if (read_user(walk->table, words * sizeof(__u64), table)) {
        repeat_within(TABLE_WORDS, words, try_candidate, &sample);
    }
    return walk->frame != 0;
}
