// What the walkers of all interpreters share. Global functions are verified once.
#pragma once

#include "bpf/core/scratch.h"
#include "record/stack/runtime/frame_words.h"

#define KNOWN_OBJECTS 64
#define OWN_WORDS 264
#define MOST_NEW_CODES 16

// What has been learnt of an object: a stack names the same code and files many times over.
struct known_object {
    __u64 key;
    __u64 word;
    __u64 print;
    __u64 instructions;
};

// The recorder has something to read from the process: what may be freed at any moment, or what
// usually lasts as long as the process.
enum { NEEDS_RECORDER = 1, WANTS_RECORDER = 2 };

// A walk of interpreter frames in progress.
struct interpreter_walk {
    __u64 frame;
    __u64 end;
    // What lay before the thread's state in the table where it was found.
    __u64 before_state;
    __u64 window_address;
    __u64 window_end;
    __u32 frames;
    __u16 new_codes;
    __u16 needs;
    __u64 new_code[MOST_NEW_CODES];
    // For each interpreter to use as it likes.
    __u64 own[OWN_WORDS];
    __u64 object[OBJECT_WORDS];
    __u64 table[TABLE_WORDS];
    // Of this sample alone.
    struct known_object known[KNOWN_OBJECTS];
};
_Static_assert(sizeof(struct interpreter_walk) <= INTERPRETER_ROOM_WORDS * sizeof(__u64), "");

static __always_inline struct interpreter_walk* walk_of(struct sample* sample) {
    return (void*)sample->second_stack.room;
}

enum step { STEP_ON, STEP_DONE };

// The verifier does not know what a global function returns. Newer compilers do, and would drop the
// test.
static __always_inline long as_step(int result) {
    barrier_var(result);
    return result == STEP_ON ? STEP_ON : STEP_DONE;
}

// Where returns are mitigated, a call costs as much as a frame.
#define FRAMES_PER_STEP 4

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
    return &walk_of(sample)->known[(address * 0x9e3779b97f4a7c15ULL >> 32) % KNOWN_OBJECTS];
}

static __always_inline __u64 key_in_sample(const struct sample* sample, __u64 address) {
    return address ^ sample->header.time_ns * 0xd6e8feb86659fd93ULL;
}

static __always_inline bool holds(const struct known_object* slot, const struct sample* sample,
                                  __u64 address) {
    return slot->key == key_in_sample(sample, address);
}

static __always_inline void claim(struct known_object* slot, const struct sample* sample,
                                  __u64 address) {
    slot->key = key_in_sample(sample, address);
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
    __u32 most = 0xffff / MOST_WORDS_PER_INTERPRETER_FRAME;
    return config.max_depth < most ? config.max_depth : most;
}

// Pushes the two words that every frame has. False where the stack is as deep as it may be.
static __always_inline bool push_frame(struct sample* sample, __u64 word, __u64 print,
                                       __u32 position) {
    if (walk_of(sample)->frames++ >= most_interpreter_frames()) {
        return false;
    }
    // The capacity allows for so many frames; the test is for the verifier.
    __u64 index = sample->word_count;
    barrier_var(index);
    if (index < config.word_capacity) {
        words_of(sample)[index] = word;
        words_of(sample)[index + 1] = print << 32 | position;
        sample->word_count = index + 2;
    }
    return true;
}
