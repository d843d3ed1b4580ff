// What every stage of a sample works with. A runtime's walker is also compiled into the recorder,
// for the perf backend.
#pragma once

#ifdef __bpf__
#include "bpf/core/in_kernel.h"
#else
#include "bpf/core/in_recorder.h"
#endif
#include "bpf/core/loops.h"

static __always_inline __u64* words_of(struct sample* sample) {
    return (__u64*)(sample + 1);
}

static __always_inline bool push_word(struct sample* sample, __u64 word) {
    __u64 index = sample->word_count;
    barrier_var(index);
    if (index >= config.word_capacity) {
        return false;
    }
    words_of(sample)[index] = word;
    sample->word_count = index + 1;
    return true;
}

// 0 where it cannot be read.
static __always_inline __u64 read_word(__u64 address) {
    __u64 word = 0;
    read_user(&word, sizeof(word), address);
    return word;
}
