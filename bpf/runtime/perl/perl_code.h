// Fingerprints of the names of subs, packages and files, and the memory that holds them.
#pragma once

#include "bpf/runtime/perl/perl_thread.h"
#include "bpf/runtime/walker.h"

#define CODE_IS_XSUB(body) ((body)[CODE_FLAGS] >> 32 & 0x8)
#define CODE_IS_CLOSURE(body) ((body)[CODE_FLAGS] >> 32 & 0x40)
// It is not anonymous, yet its glob does not hold it.
#define CODE_WAS_GIVEN_NAME(body) (((body)[CODE_FLAGS] >> 32 & 0x480) == 0x400)
#define CODE_HAS_NO_GLOB(body) ((body)[CODE_FLAGS] >> 32 & 0x8000)
#define CODE_IS_LEXICAL(body) ((body)[CODE_FLAGS] >> 32 & 0x10000)

// In what a glob holds.
enum { GLOB_CODE_OFFSET = 16, GLOB_ORIGIN_OFFSET = 56 };

// As a `reader`: the sample is to bring along what is read.
#define BRINGING ((void*)1)

SHARED_FUNCTION int read_perl_words(void* reader, __u64 address, __u64* words, __u64 count) {
    if (reader == BRINGING) {
        add_memory(address, count * sizeof(__u64));
    }
    return read_user(words, count * sizeof(__u64), address);
}

// Into the walk's `object`, as CODE_WORDS.
__noinline int read_perl_code(__u64 code) {
    struct sample* sample = this_cpu_sample();
    __u64 body = may_be_object(code) ? read_word(code) : 0;
    return sample && body &&
           read_perl_words(NULL, body + PERL_COMMON_BODY_BYTES, walk_of(sample)->object,
                           CODE_WORDS);
}

// Its length with the final zero, or less than 1.
static __always_inline long read_perl_text(struct sample* sample, __u64 address) {
    struct perl_walk* perl = perl_of(sample);
    return read_user_text(perl->text, sizeof(perl->text), address);
}

// 0 where it cannot be read.
__noinline __u64 read_perl_text_print(__u64 address) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !address) {
        return PERL_NO_TEXT_PRINT;
    }
    long bytes = read_perl_text(sample, address);
    return bytes > 0 ? print_of_perl_text(perl_of(sample)->text, bytes - 1) : 0;
}

static __always_inline __u64 read_package_print(struct sample* sample, __u64 package) {
    struct known_object* known = slot_for(sample, package);
    if (!holds(known, sample, package)) {
        claim(known, sample, package);
        known->print = read_perl_text_print(perl_package_text(NULL, layout_of(sample), package));
    }
    return known->print;
}

// `caller` names a sub after the glob that its own was last assigned from.
static __always_inline __u64 read_origin_of_glob(__u64 glob, __u64* head) {
    read_perl_words(NULL, glob, head, VALUE_WORDS);
    __u64 origin = head[VALUE_CONTENT] ? read_word(head[VALUE_CONTENT] + GLOB_ORIGIN_OFFSET) : 0;
    if (!origin || origin == glob) {
        return glob;
    }
    read_perl_words(NULL, origin, head, VALUE_WORDS);
    return origin;
}

// Fills the sub's slot. Its `print` is 0 where the name cannot be read. `instructions` is the root
// of its ops if the name is the one that they were compiled under, and else 0.
__noinline int learn_perl_sub(__u64 code) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    __u64* head = walk_of(sample)->table;
    const __u64* body = walk_of(sample)->object;
    __u64 word = 0;
    __u64 print = 0;
    __u64 root = 0;
    if (read_perl_code(code)) {
        word = code;
        if (CODE_HAS_NO_GLOB(body)) {
            read_perl_words(NULL, code, head, VALUE_WORDS);
        } else {
            word = read_origin_of_glob(body[CODE_NAME], head);
        }
        if (!CODE_WAS_GIVEN_NAME(body) && (word == code || word == body[CODE_NAME])) {
            root = body[CODE_ROOT];
        }
        word = ADDRESS_OF(word) | (CODE_IS_LEXICAL(body) ? FRAME_IS_LEXICAL : 0);
        struct perl_name name = perl_name_of(NULL, head);
        __u64 name_print = read_perl_text_print(name.text);
        __u64 package_print =
            read_package_print(sample, word & FRAME_IS_LEXICAL ? 0 : name.package);
        print = name_print && package_print ? print_of_perl_name(name_print, package_print) : 0;
    }
    struct known_object* known = slot_for(sample, code);
    claim(known, sample, code);
    known->word = word;
    known->print = print;
    known->instructions = root;
    return true;
}

__noinline int add_perl_text_memory(__u64 address) {
    struct sample* sample = this_cpu_sample();
    long bytes = sample && address ? read_perl_text(sample, address) : 0;
    return bytes > 0 ? add_memory(address, bytes) : 0;
}

__noinline int add_perl_name_memory(__u64 address) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !read_perl_words(BRINGING, address, walk_of(sample)->table, VALUE_WORDS)) {
        return 0;
    }
    struct perl_name name = perl_name_of(BRINGING, walk_of(sample)->table);
    add_perl_text_memory(name.text);
    return add_perl_text_memory(perl_package_text(BRINGING, layout_of(sample), name.package));
}

// It is called in the order of `new_code`.
static __always_inline void add_code_memory(struct sample* sample, __u64 address) {
    struct perl_walk* perl = perl_of(sample);
    add_perl_text_memory(perl->new_files[perl->files_brought++ % MOST_NEW_CODES]);
    if (address) {
        add_perl_name_memory(address);
    }
}

static __always_inline void note_perl_code(struct sample* sample, __u64 address, __u64 print,
                                           __u64 file) {
    __u32 index = walk_of(sample)->new_codes;
    note_code(sample, &(struct known_object){.word = address, .print = print});
    if (walk_of(sample)->new_codes != index) {
        perl_of(sample)->new_files[index % MOST_NEW_CODES] = file;
    }
}
