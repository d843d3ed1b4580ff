// Finding an interpreter's state among the thread-local variables of its file.
#pragma once

#include "bpf/runtime/thread_state.h"

// Of the thread's table of blocks, which has one or two words for each file that has such
// variables.
#define MOST_BLOCK_WORDS 32

struct block_search {
    __u64 blocks;
    __u64 offset;
    __u64 words;
};

static long try_block(__u64 index, struct block_search* search) {
    __u64 block = read_word(search->blocks + (index + 1) * sizeof(__u64));
    return block && search_for_state(block + search->offset, search->words) ? STEP_DONE : STEP_ON;
}

// As `search_for_state`, with the same place in each block: which is the interpreter's is unknown.
static __always_inline bool search_thread_locals(struct sample* sample, __u64 offset, __u64 words) {
    struct block_search search = {
        read_word(sample->second_stack.thread_pointer + THREAD_LOCAL_BLOCKS), offset, words};
    walk_of(sample)->frame = 0;
    bpf_loop(MOST_BLOCK_WORDS, try_block, &search, 0);
    return walk_of(sample)->frame != 0;
}
