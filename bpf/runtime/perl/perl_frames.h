// Putting a frame together: a name, and the file and line of the walk's place.
#pragma once

#include "bpf/runtime/perl/perl_code.h"
#include "bpf/runtime/perl/perl_known_frames.h"
#include "bpf/runtime/perl/perl_lines.h"

// An unthreaded build keeps a file's name as that of a glob, after "_<".
#define FILE_GLOB_PREFIX_BYTES 2

static __always_inline __u64 find_file_text(struct sample* sample, __u64 file) {
    if (is_threaded(sample) || !file) {
        return file;
    }
    __u64 key = read_word(read_word(file) + PERL_COMMON_BODY_BYTES + GLOB_NAME * sizeof(__u64));
    return PERL_KEY_TEXT(key) + FILE_GLOB_PREFIX_BYTES;
}

// Fills the place's slot: `word` with its file's text, `print` with that one's, and `instructions`
// with its line.
__noinline int learn_perl_place(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    struct perl_walk* perl = perl_of(sample);
    __u64* statement = walk_of(sample)->object;
    // The statement that stands for the compiler has no function. There is only one, and it has
    // moved on to any text that was entered since.
    bool is_known = perl->place.statement &&
                    read_user(statement, STATEMENT_WORDS * sizeof(__u64), perl->place.statement) &&
                    (statement[OP_FUNCTION] || !perl->has_passed_text);
    __u64 file = is_known ? find_file_text(sample, statement[STATEMENT_FILE]) : 0;
    __u64 print = read_perl_text_print(file);
    __u64 line = 0;
    if (is_known) {
        line = find_perl_line(OP_NEXT_SIBLING(statement), STATEMENT_LINE(statement),
                              mix(mix(print, statement[STATEMENT_SEQUENCE]), statement[OP_BITS]));
    }
    __u64 key = key_of_place(&perl->place);
    struct known_object* known = slot_for(sample, key);
    *known = (struct known_object){.word = file, .print = print, .instructions = line};
    if (is_known && statement[OP_FUNCTION]) {
        claim(known, sample, key);
    }
    return true;
}

static __always_inline bool push_perl_words(struct sample* sample, __u64 word, __u64 print,
                                            __u64 third_word, __u32 line) {
    word |= walk_of(sample)->frames == 0 ? perl_of(sample)->leaf_flags : 0;
    return push_frame(sample, word, (__u32)print, line) && push_word(sample, third_word);
}

// In place of a file: that of the walk's place, with its line.
#define AT_PLACE 1

// `code` is 0 for what is not a sub. False where the stack is as deep as it may be.
__noinline int push_perl_frame(__u64 flags, __u64 code, __u64 file) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    if (flags & FRAME_IS_HIDDEN) {
        return push_perl_words(sample, flags, 0, 0, 0);
    }
    __u64 name_print = print_of_perl_name(PERL_NO_TEXT_PRINT, PERL_NO_TEXT_PRINT);
    __u64 root = 0;
    if (code) {
        const struct known_object* sub = slot_for(sample, code);
        if (!holds(sub, sample, code)) {
            learn_perl_sub(code);
        }
        flags |= sub->word;
        name_print = sub->print;
        root = sub->instructions;
    }
    __u64 file_print;
    __u32 line = 0;
    if (file == AT_PLACE) {
        __u64 key = key_of_place(&perl_of(sample)->place);
        const struct known_object* place = slot_for(sample, key);
        if (!holds(place, sample, key)) {
            learn_perl_place();
        }
        file = place->word;
        file_print = place->print;
        line = place->instructions;
    } else {
        file_print = read_perl_text_print(file);
    }
    if (!name_print || !file_print) {
        return push_perl_words(sample, flags | FRAME_TEXT_UNREAD, 0, 0, 0);
    }
    __u64 print = PERL_PRINT(mix(name_print, file_print));
    note_perl_code(sample, ADDRESS_OF(flags), print, file);
    __u64 third_word = print >> 32 << ADDRESS_BITS | ADDRESS_OF(file);
    const struct perl_walk* perl = perl_of(sample);
    // While an exception passes, a sub may stand at the statement of one that it had called.
    if (perl->frame_key && (!code || are_of_one_sub(root, perl->place.statement))) {
        keep_frame(sample, perl->frame_key, flags, print, third_word, line);
    }
    return push_perl_words(sample, flags, print, third_word, line);
}
