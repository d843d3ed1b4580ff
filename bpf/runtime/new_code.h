// Code that no sample has shown yet. The recorder can name it only while it lives, and waking the
// recorder costs more than many samples. So the sample takes along the memory that names it.
#pragma once

#include "bpf/runtime/frames.h"

// Tags of what samples have shown. One that is pushed out is only shown again.
#define SHOWN_BUCKETS 8192
static __u64 shown[SHOWN_BUCKETS];

static __always_inline bool is_first_showing(struct sample* sample, __u64 word, __u64 print) {
    // An interpreter that takes another's place may have all its addresses.
    __u64 hash = mix(word ^ mix(sample->header.start_time, sample->second_stack.family), print);
    __u64* bucket = &shown[hash % SHOWN_BUCKETS];
    __u64 tags = *bucket;
    __u64 tag = hash >> 48 | 1;
    // The usual test for a zero among four lanes.
    __u64 lanes = tags ^ tag * 0x0001000100010001ULL;
    if ((lanes - 0x0001000100010001ULL) & ~lanes & 0x8000800080008000ULL) {
        return false;
    }
    store_for_later(bucket, tags << 16 | tag);
    return true;
}

// Has `add_code_memory` called for it after the walk, if it is new.
static __always_inline void note_code(struct sample* sample, const struct known_object* code) {
    struct interpreter_walk* walk = walk_of(sample);
    if (is_first_showing(sample, code->word, code->print)) {
        walk->new_code[walk->new_codes++ % MOST_NEW_CODES] = ADDRESS_OF(code->word);
        walk->needs |= walk->new_codes > MOST_NEW_CODES ? NEEDS_RECORDER : 0;
    }
}

// False where it is not in memory, or all pieces together would pass `most_words`.
static __always_inline bool add_memory_within(struct sample* sample, __u64 address, __u64 bytes,
                                              __u64 most_words) {
    __u64 index = sample->word_count;
    __u64 words = 1 + (bytes + sizeof(__u64) - 1) / sizeof(__u64);
    __u64 taken = sample->header.memory_words + words;
    barrier_var(index);
    barrier_var(bytes);
    if (bytes > MOST_PIECE_BYTES || taken > most_words || index >= config.word_capacity ||
        !read_user(&words_of(sample)[index + 1], bytes, address)) {
        return false;
    }
    words_of(sample)[index] = bytes << ADDRESS_BITS | address;
    sample->word_count += words;
    sample->header.memory_words = taken;
    return true;
}

// What is not taken is left for the recorder to read.
__noinline int add_memory(__u64 address, __u64 bytes) {
    struct sample* sample = this_cpu_sample();
    if (sample && !add_memory_within(sample, address, bytes, MOST_MEMORY_WORDS)) {
        walk_of(sample)->needs |= NEEDS_RECORDER;
    }
    return 0;
}
