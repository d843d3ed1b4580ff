// Finding the execution context of the current thread, among its thread-local variables.
#pragma once

#include "bpf/runtime/thread_state.h"
#include "record/stack/runtime/ruby/ruby_layout.h"

#define MOST_BLOCK_WORDS 32

// Words of an execution context.
enum { CONTEXT_STACK, CONTEXT_STACK_WORDS, CONTEXT_FRAME, CONTEXT_THREAD = 6, CONTEXT_WORDS };

#define CONTROL_FRAME_WORDS 256

struct ruby_walk {
    __u64 era;
    // The stack of values lies below the control frames, and grows towards them.
    __u64 values_address;
    __u64 values_end;
    __u32 may_have_idle_loop;
    // Of `control_frames`, in words.
    __u16 next;
    __u16 filled;
    __u64 control_frames[CONTROL_FRAME_WORDS];
};
_Static_assert(sizeof(struct ruby_walk) <= OWN_WORDS * sizeof(__u64), "");

static __always_inline struct ruby_walk* ruby_of(struct sample* sample) {
    return (void*)walk_of(sample)->own;
}

static __always_inline const struct ruby_layout* layout_of(const struct sample* sample) {
    return (const void*)&sample->second_stack.layout;
}

static __always_inline bool is_state_of_thread(struct sample* sample, __u64 address) {
    __u64* context = walk_of(sample)->object;
    return read_user(context, CONTEXT_WORDS * sizeof(__u64), address) &&
           context[CONTEXT_STACK_WORDS] >> 32 == 0 &&
           (context[CONTEXT_FRAME] - context[CONTEXT_STACK]) / sizeof(__u64) <
               context[CONTEXT_STACK_WORDS] &&
           read_word(context[CONTEXT_THREAD] + layout_of(sample)->thread_context) == address;
}

static long try_block(__u64 index, struct sample** context) {
    const struct ruby_layout* layout = layout_of(*context);
    __u64 block = read_word(walk_of(*context)->end + (index + 1) * sizeof(__u64));
    return block && search_for_state(block + layout->context_offset, layout->context_words)
               ? STEP_DONE
               : STEP_ON;
}

static __always_inline bool find_ruby_context(struct sample* sample) {
    struct interpreter_walk* walk = walk_of(sample);
    walk->frame = 0;
    walk->end = read_word(sample->second_stack.thread_pointer + THREAD_LOCAL_BLOCKS);
    bpf_loop(MOST_BLOCK_WORDS, try_block, &sample, 0);
    return walk->frame != 0;
}
