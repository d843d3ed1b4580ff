// Reading a frame's texts takes about ten reads, and telling its statement from all others takes
// one: an interpreter numbers what it compiles, and never uses a number again. A statement fixes
// its file, and the name of its sub unless that was given one later.
#pragma once

#include "bpf/runtime/lasting_objects.h"
#include "bpf/runtime/perl/perl_code.h"
#include "bpf/runtime/perl/perl_ops.h"

// The clock that Perl reads may lag by a tick.
#define OVER_A_SECOND_NS 1100000000ULL
#define IS_TIME_OF_DAY(seconds) ((seconds) >> 30 != 0 && (seconds) >> 33 == 0)

// A program may start one interpreter after another in the same memory, and each numbers from the
// start. Only the second in which it began tells them apart, so there is no era until that is over.
__noinline __u64 find_perl_era(void) {
    struct sample* sample = this_cpu_sample();
    __u64 began = read_perl_variable(PERL_BASETIME);
    if (!sample || !IS_TIME_OF_DAY(began)) {
        return 0;
    }
    __u64 interpreter = mix(mix(0, perl_of(sample)->interpreter), sample->header.tid);
    __u64 era = era_of_program(sample, mix(interpreter, began));
    struct known_object first_seen;
    if (!recall(era, 0, &first_seen)) {
        first_seen = (struct known_object){.word = sample->header.time_ns};
    }
    // Each time, so that it is not pushed out.
    keep(era, 0, &first_seen);
    return sample->header.time_ns - first_seen.word > OVER_A_SECOND_NS ? era : 0;
}

// A known frame's `word` has its line in place of the flags, `print` the low half of its print, and
// `instructions` its third word.
#define KNOWN_AS_LEXICAL 1ULL
#define MOST_KNOWN_LINE 0xffff

// 0 where the walk's place cannot be known again. The leaf's op is seldom met twice.
static __always_inline __u64 key_of_statement(struct sample* sample) {
    const struct perl_walk* perl = perl_of(sample);
    __u64* statement = walk_of(sample)->object;
    if (!perl->era || perl->is_at_leaf ||
        !read_user(statement, STATEMENT_WORDS * sizeof(__u64), perl->place.statement) ||
        !statement[OP_FUNCTION]) {
        return 0;
    }
    __u64 key = mix(key_of_place(&perl->place), statement[STATEMENT_SEQUENCE]);
    return mix(mix(key, statement[OP_BITS]), statement[STATEMENT_FILE]) | 1;
}

// Where it is not found, the walk's `frame_key` is what to keep it under. Closures come and go, so
// they are known by what names them rather than by their address.
static __always_inline bool recall_frame(struct sample* sample, __u64 code,
                                         struct known_object* frame) {
    struct perl_walk* perl = perl_of(sample);
    __u64 statement = key_of_statement(sample);
    if (!statement) {
        return false;
    }
    __u64 key = mix(statement, code);
    if (recall(perl->era, key, frame)) {
        return true;
    }
    const __u64* body = walk_of(sample)->object;
    if (code && read_perl_code(code) && CODE_IS_CLOSURE(body)) {
        key = mix(mix(statement, body[CODE_NAME]), CODE_WAS_GIVEN_NAME(body));
        if (recall(perl->era, key, frame)) {
            return true;
        }
    }
    perl->frame_key = key;
    return false;
}

static __always_inline void keep_frame(struct sample* sample, __u64 key, __u64 word, __u64 print,
                                       __u64 third_word, __u64 line) {
    // A later sample may find a line that is missing.
    if (line != 0 && line <= MOST_KNOWN_LINE) {
        word = line << ADDRESS_BITS | ADDRESS_OF(word) |
               (word & FRAME_IS_LEXICAL ? KNOWN_AS_LEXICAL : 0);
        keep(perl_of(sample)->era, key,
             &(struct known_object){
                 .word = word, .print = (__u32)print, .instructions = third_word});
    }
}

// False where the stack is as deep as it may be.
static __always_inline bool push_known_frame(struct sample* sample, __u64 flags,
                                             const struct known_object* frame) {
    flags |= frame->word & KNOWN_AS_LEXICAL ? FRAME_IS_LEXICAL : 0;
    return push_frame(sample, flags | (ADDRESS_OF(frame->word) & ~KNOWN_AS_LEXICAL), frame->print,
                      frame->word >> ADDRESS_BITS) &&
           push_word(sample, frame->instructions);
}
