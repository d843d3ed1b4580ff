// Finding the execution context of the current thread, among its thread-local variables.
#pragma once

#include "bpf/runtime/thread_locals.h"
#include "record/stack/runtime/ruby/ruby_layout.h"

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

static __always_inline bool find_ruby_context(struct sample* sample) {
    const struct ruby_layout* layout = layout_of(sample);
    return search_thread_locals(sample, layout->context_offset, layout->context_words);
}
