// Finding an interpreter's state among the thread-local variables of its file.
#pragma once

#include "bpf/runtime/thread_state.h"

// Of the thread's table of blocks, which has one or two words for each file that has such
// variables.
#define MOST_BLOCK_WORDS 32
#define MOST_BLOCKS 4096
#define THREAD_POINTER_ALIGNMENT 16

struct block_search {
    __u64 blocks;
    __u64 offset;
    __u64 words;
};

static long try_block(__u64 index, struct block_search* search) {
    __u64 block = read_word(search->blocks + (index + 1) * sizeof(__u64));
    return block ? as_step(search_for_state(block + search->offset, search->words)) : STEP_ON;
}

// The table opens with a count of the changes to it, and its length lies before that.
static __always_inline bool is_table_of_blocks(__u64 address) {
    __u64 words[3];
    return may_be_object(address) && read_user(words, sizeof(words), address - 2 * sizeof(__u64)) &&
           words[0] - 1 < MOST_BLOCKS && !may_be_object(words[2]);
}

// 0 where there is none. Where glibc's must be searched for, its control block never opens with
// its own address, as musl's does.
static __always_inline __u64 search_for_blocks(__u64 thread) {
    if (read_word(thread) == thread) {
        return read_word(thread + MUSL_BLOCKS);
    }
#pragma nounroll
    for (__u64 place = 0; place < THREAD_LOCAL_PLACES; place++) {
        __u64 table = read_word(thread + THREAD_LOCAL_BLOCKS + place * THREAD_POINTER_ALIGNMENT);
        if (is_table_of_blocks(table)) {
            return table;
        }
    }
    return 0;
}

// As `search_for_state`, with the same place in each block: which is the interpreter's is unknown.
static __always_inline bool search_thread_locals(struct sample* sample, __u64 offset, __u64 words) {
    __u64 thread = sample->second_stack.thread_pointer;
    struct block_search search = {THREAD_LOCAL_PLACES == 1 ? read_word(thread + THREAD_LOCAL_BLOCKS)
                                                           : search_for_blocks(thread),
                                  offset, words};
    walk_of(sample)->frame = 0;
    bpf_loop(MOST_BLOCK_WORDS, try_block, &search, 0);
    return walk_of(sample)->frame != 0;
}
