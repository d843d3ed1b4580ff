// What the walkers of both languages share. Global functions are verified once.
#pragma once

#include "bpf/runtime/objects.h"
#include "bpf/sample.h"

enum step { STEP_ON, STEP_DONE };

static __always_inline bool read_user(void* to, __u64 bytes, __u64 address) {
    return bpf_probe_read_user(to, bytes, (void*)address) == 0;
}

// 0 where it cannot be read.
static __always_inline __u64 read_word(__u64 address) {
    __u64 word = 0;
    read_user(&word, sizeof(word), address);
    return word;
}

// A read that faults is slow, so what cannot be an object is not tried.
static __always_inline bool may_be_object(__u64 word) {
    return word % sizeof(__u64) == 0 && word >= PAGE_BYTES && word == ADDRESS_OF(word);
}

// 0 where it cannot be read.
__noinline __u64 read_text_print(__u64 address, __u64 bytes) {
    __u64 tail[TAIL_WORDS] = {};
    __u64 taken = bytes;
    barrier_var(taken);
    if (taken > sizeof(tail)) {
        taken = sizeof(tail);
    }
    return read_user(tail, taken, address + bytes - taken) ? print_of_text(tail, bytes) : 0;
}

static __always_inline struct known_object* slot_for(struct sample* sample, __u64 address) {
    return &sample->interpreter.known[(address * 0x9e3779b97f4a7c15ULL >> 32) % KNOWN_OBJECTS];
}

static __always_inline bool holds(const struct known_object* slot, const struct sample* sample,
                                  __u64 address) {
    return slot->address == address && slot->sample_ns == sample->header.time_ns;
}

static __always_inline void claim(struct known_object* slot, const struct sample* sample,
                                  __u64 address) {
    slot->address = address;
    slot->sample_ns = sample->header.time_ns;
}

// Tags of the code that samples have shown. A clash costs only a needless wake-up.
#define SHOWN_CODE_BUCKETS 8192
__u64 shown_code[SHOWN_CODE_BUCKETS];

static __always_inline void note_code(struct sample* sample, __u64 word, __u64 print) {
    __u64 hash = mix(word ^ sample->header.start_time, print);
    __u64* bucket = &shown_code[hash % SHOWN_CODE_BUCKETS];
    __u64 tags = *bucket;
    __u64 tag = hash >> 48 | 1;
    // The usual test for a zero among four lanes.
    __u64 lanes = tags ^ tag * 0x0001000100010001ULL;
    if (!((lanes - 0x0001000100010001ULL) & ~lanes & 0x8000800080008000ULL)) {
        *bucket = tags << 16 | tag;
        sample->interpreter.has_new_code = true;
    }
}

static __always_inline void add_texts(struct known_object* code, __u64 name_print,
                                      __u64 file_print) {
    if (name_print && file_print) {
        code->print = print_with_texts(code->print, name_print, file_print);
    } else {
        code->word |= FRAME_TEXT_UNREAD;
    }
}

static __always_inline enum step end_walk(struct sample* sample, __u8 ending) {
    sample->header.interpreter_ending = ending;
    return STEP_DONE;
}

// The header counts the words in 16 bits.
static __always_inline __u32 most_interpreter_frames(void) {
    __u32 most = 0xffff / WORDS_PER_INTERPRETER_FRAME;
    return config.max_depth < most ? config.max_depth : most;
}

// Pushes the two words that every frame has. False where the stack is as deep as it may be.
static __always_inline bool push_frame(struct sample* sample, __u64 word, __u64 print,
                                       __u32 position) {
    if (sample->interpreter.frames++ >= most_interpreter_frames()) {
        return false;
    }
    push_word(sample, word);
    push_word(sample, print << 32 | position);
    return true;
}
