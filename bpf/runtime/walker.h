// The stage that walks a second stack. An interpreter's object includes this and defines the two
// functions below. The recorder loads it for each event once a process needs it, as that event's
// type of program. It reads no kernel struct, so for ticks it loads without the kernel's type
// information. For the perf backend the same source is compiled as a function of the recorder.
#pragma once

#include "bpf/runtime/new_code.h"

// Pushes up to config.max_depth frames, leaf first. sample->walk is at the native leaf.
static void add_frames(struct sample* sample);
// Calls `add_memory` for what the recorder reads to name the code that `note_code` was given.
static void add_code_memory(struct sample* sample, __u64 address);

// A program that shows new code all the time would never let the recorder sleep. So what is only
// wanted may wait for this share of the program's age, which is all that its exit can take.
#define AGE_PER_WAIT 32

static __u64 last_wake_up_ns;
static __u64 quiet_until_ns;
static __u8 is_waiting;

// After two wake-ups in a row the recorder looks again by itself, and is left alone until then.
static __always_inline __u8 wake_up_flags(const struct sample_header* header, __u32 needs) {
    __u64 now_ns = header->time_ns;
    __u64 since_ns = now_ns - last_wake_up_ns;
    needs |= is_waiting ? WANTS_RECORDER : 0;
    if (!needs || now_ns < quiet_until_ns) {
        return 0;
    }
    is_waiting = needs == WANTS_RECORDER && since_ns < (now_ns - header->start_time) / AGE_PER_WAIT;
    if (is_waiting) {
        return 0;
    }
    last_wake_up_ns = now_ns;
    if (since_ns >= 2 * NEW_CODE_PAUSE_NS) {
        return SAMPLE_URGENT;
    }
    quiet_until_ns = now_ns + NEW_CODE_PAUSE_NS;
    return SAMPLE_URGENT | SAMPLE_BEGINS_PAUSE;
}

static long add_new_code(__u64 index, struct sample** context) {
    add_code_memory(*context, walk_of(*context)->new_code[index % MOST_NEW_CODES]);
    return 0;
}
REPEATABLE(add_new_code, THICK_STEPS);

static __always_inline void walk_second_stack(struct sample* sample) {
    struct interpreter_walk* walk = walk_of(sample);
    __u64 first_word = sample->word_count;
    sample->second_stack.gap_address = sample->second_stack.gap_end = 0;
    walk->frames = walk->new_codes = walk->needs = 0;
    walk->window_end = 0;
    add_frames(sample);
    sample->header.interpreter_words =
        sample->word_count - first_word - sample->header.memory_words;
    sample->header.flags |= SAMPLE_INTERPRETED;
    repeat_within(MOST_NEW_CODES,
                  walk->new_codes < MOST_NEW_CODES ? walk->new_codes : MOST_NEW_CODES, add_new_code,
                  &sample);
    sample->header.flags |= wake_up_flags(&sample->header, walk->needs);
}

#ifdef __bpf__
SEC("perf_event")
int stage(void* context) {
    struct sample* sample = this_cpu_sample();
    if (sample) {
        walk_second_stack(sample);
        go_to_last_stage(context, sample);
    }
    return 0;
}
#else
void WALKER_FUNCTION(struct walker_host* host) {
    this_host = host;
    walk_second_stack(host->sample);
}
#endif
