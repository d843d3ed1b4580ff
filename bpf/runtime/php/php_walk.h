// What a walk of PHP's frames keeps from step to step.
#pragma once

#include "bpf/runtime/frames.h"
#include "record/stack/runtime/php/php_layout.h"

// Words of a frame. CALL_INFO is its count of arguments over its flags.
enum {
    CALL_INSTRUCTION,
    CALL_GENERATOR = 2,
    CALL_FUNCTION,
    CALL_THIS,
    CALL_INFO,
    CALL_CALLER,
    CALL_WORDS
};

struct php_walk {
    __u64 executor_globals;
    // For lasting_objects.h.
    __u64 era;
    // Of the user's registers. The loop keeps its frame and its instruction in two of them.
    __u64 registers[PRESERVED_REGISTERS];
    __u64 frame_register;
    __u64 instruction_register;
    // For the first frame that is pushed.
    __u64 leaf_flags;
    // The next generator of a `yield from` chain, and its frame, which is 0 unless it waits.
    __u64 generator;
    __u64 waiting_frame;
    // That of the last frame of the chain of frames, or 0.
    __u64 running_generator;
    // The frame at hand, its instruction, and the function of the frame before.
    __u64 call[CALL_WORDS];
    __u64 instruction[INSTRUCTION_WORDS];
    __u64 callee;
};
_Static_assert(sizeof(struct php_walk) <= OWN_WORDS * sizeof(__u64), "");

static __always_inline struct php_walk* php_of(struct sample* sample) {
    return (void*)walk_of(sample)->own;
}

static __always_inline const struct php_layout* layout_of(const struct sample* sample) {
    return (const void*)&sample->second_stack.layout;
}
