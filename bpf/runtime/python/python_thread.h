// Finding the state of the current thread, among its values by pthread key or its thread-local
// variables.
#pragma once

#include "bpf/runtime/thread_locals.h"
#include "record/stack/runtime/python/python_layout.h"

#define LATER_KEY_BLOCKS 31
#define MOST_RUNNING_STATES 8

// A Python thread state that has frames, and the part of the C stack on which their loops lie.
struct running_state {
    __u64 address;
    __u64 frame;
    __u64 inner;
    __u64 outer;
};

// The search for the thread states that run on this thread.
struct state_search {
    __u64 steps;
    // What it has found out, as flags of the word that ends the stack.
    __u64 marks;
    __u64 sp;
    __u64 stack_bytes;
    // The state that the thread's key points at, or 0.
    __u64 own;
    __u64 next_interpreter;
    __u64 next_state;
    __u64 link;
    __u64 last_link;
    // The `inner` of the state that is walked first, and of the one that is being walked.
    __u64 first_inner;
    __u64 walked_inner;
    __u32 count;
    __u32 is_in_doubt;
    struct running_state candidate;
    struct running_state running[MOST_RUNNING_STATES];
};

struct python_walk {
    __u64 stack_anchor;
    // Until the first group of frames has been found to lead to it.
    __u64 outer_cframe;
    // The last frame has not met the entry of its loop yet.
    __u64 in_group;
    __u64 last_in_chunk;
    struct state_search search;
    __u64 key_blocks[LATER_KEY_BLOCKS];
};
_Static_assert(sizeof(struct python_walk) <= OWN_WORDS * sizeof(__u64), "");

static __always_inline struct python_walk* python_of(struct sample* sample) {
    return (void*)walk_of(sample)->own;
}

static __always_inline const struct python_layout* layout_of(const struct sample* sample) {
    return (const void*)&sample->second_stack.layout;
}

static __always_inline bool read_python_state(struct sample* sample, __u64 address) {
    struct interpreter_walk* walk = walk_of(sample);
    __u64 bytes = (layout_of(sample)->thread_id + sizeof(__u64)) % sizeof(walk->object);
    return read_user(walk->object, bytes, address);
}

static __always_inline bool was_made_for_this_thread(struct sample* sample) {
    return field_at(walk_of(sample)->object, layout_of(sample)->thread_id) ==
           sample->second_stack.thread_pointer;
}

static __always_inline bool is_state_of_thread(struct sample* sample, __u64 address) {
    return read_python_state(sample, address) && was_made_for_this_thread(sample);
}

// glibc has 32 blocks of 32 keys, and makes a block when the thread first sets a key in it. musl
// has one table of 128, and its pointer lies where glibc keeps zeros.
__noinline int find_python_thread(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    const struct python_layout* layout = layout_of(sample);
    if (layout->state_words) {
        return search_thread_locals(sample, layout->state_offset, layout->state_words);
    }
    struct python_walk* python = python_of(sample);
    __u64 thread = sample->second_stack.thread_pointer;
    if (search_for_state(read_word(thread + GLIBC_FIRST_KEYS), TABLE_WORDS)) {
        return true;
    }
    __u64 musl_keys = read_word(thread + MUSL_KEYS);
    if (may_be_object(musl_keys)) {
        return search_for_state(musl_keys, TABLE_WORDS) ||
               search_for_state(musl_keys + TABLE_WORDS * sizeof(__u64), TABLE_WORDS);
    }
    read_user(python->key_blocks, sizeof(python->key_blocks), thread + GLIBC_NEXT_KEYS);
    for (int block = 0; block < LATER_KEY_BLOCKS; block++) {
        if (python->key_blocks[block] && search_for_state(python->key_blocks[block], TABLE_WORDS)) {
            return true;
        }
    }
    return false;
}
