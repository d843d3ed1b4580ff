// The stage that walks a second stack. An interpreter's object includes this and defines the two
// functions below. The recorder loads it for each event once a process needs it, as that event's
// type of program. It reads no kernel struct, so for ticks it loads without the kernel's type
// information.
#pragma once

#include "bpf/runtime/new_code.h"

// Pushes up to config.max_depth frames, leaf first. sample->walk is at the native leaf.
static void add_frames(struct sample* sample);
// Calls `add_memory` for what the recorder reads to name the code that `note_code` was given.
static void add_code_memory(struct sample* sample, __u64 address);

// A program that makes new code all the time would never let the recorder sleep. So wake-ups that
// are only wanted are earned at this pace, and so many can be saved up.
#define WANTED_WAKE_UP_NS 500000000ULL
#define SAVED_WAKE_UPS 64

__u64 last_wake_up_ns;
__u64 wake_ups_spent_until_ns;

static __always_inline bool may_wake_recorder(__u64 now_ns, __u32 needs) {
    if (!needs || now_ns < last_wake_up_ns + NEW_CODE_PAUSE_NS) {
        return false;
    }
    if (!(needs & NEEDS_RECORDER)) {
        __u64 spent_ns = wake_ups_spent_until_ns > now_ns ? wake_ups_spent_until_ns : now_ns;
        if (spent_ns - now_ns >= SAVED_WAKE_UPS * WANTED_WAKE_UP_NS) {
            return false;
        }
        wake_ups_spent_until_ns = spent_ns + WANTED_WAKE_UP_NS;
    }
    last_wake_up_ns = now_ns;
    return true;
}

static long add_new_code(__u64 index, struct sample** context) {
    add_code_memory(*context, walk_of(*context)->new_code[index % MOST_NEW_CODES]);
    return 0;
}

SEC("perf_event")
int walk_interpreter(void* context) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return 0;
    }
    struct interpreter_walk* walk = walk_of(sample);
    __u64 first_word = sample->word_count;
    sample->second_stack.gap_address = sample->second_stack.gap_end = 0;
    walk->frames = walk->new_codes = walk->needs = 0;
    walk->window_end = 0;
    add_frames(sample);
    sample->header.interpreter_words = sample->word_count - first_word;
    sample->header.flags |= SAMPLE_INTERPRETED;
    bpf_loop(walk->new_codes < MOST_NEW_CODES ? walk->new_codes : MOST_NEW_CODES, add_new_code,
             &sample, 0);
    if (may_wake_recorder(sample->header.time_ns, walk->needs)) {
        sample->header.flags |= SAMPLE_URGENT;
    }
    go_to_last_stage(context, sample);
    return 0;
}
