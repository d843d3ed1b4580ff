// The way from a sub to its name, which both halves take. Valid as C and as C++.
#pragma once

#include "record/stack/runtime/perl/perl_layout.h"

// Each half defines it, and gives `reader` its meaning.
SHARED_FUNCTION int read_perl_words(void* reader, __u64 address, __u64* words, __u64 count);

// Words of the head that every value has.
enum { VALUE_BODY, VALUE_FLAGS, VALUE_CONTENT, VALUE_WORDS };
enum perl_value_type { PERL_GLOB = 9, PERL_CODE = 13 };
#define PERL_VALUE_TYPE(head) ((head)[VALUE_FLAGS] >> 32 & 0xff)
#define PERL_IS_REFERENCE(head) ((head)[VALUE_FLAGS] >> 32 & 0x800)
#define PERL_HASH_HAS_NAMES(head) ((head)[VALUE_FLAGS] >> 32 & 0x2000000)

// The bodies of globs, subs and hashes differ from here on.
#define PERL_COMMON_BODY_BYTES 32
#define PERL_LAST_BUCKET_OFFSET 24
// Words from there.
enum { GLOB_NAME, GLOB_PACKAGE, GLOB_WORDS };
enum { CODE_PACKAGE, CODE_ROOT = 2, CODE_NAME, CODE_FILE, CODE_FLAGS = 7, CODE_DEPTH, CODE_WORDS };
enum { PACKAGE_NAME, PACKAGE_NAME_COUNT = 3, PACKAGE_WORDS };

// A name is a hash key, whose text follows its hash and length.
#define PERL_KEY_TEXT(key) ((key) + 8)
// In place of the address of a text, where 0 means that there is none.
#define PERL_UNREADABLE_TEXT 1
// With its final zero. A longer text is cut.
#define PERL_TEXT_WORDS 64

struct perl_name {
    __u64 text;
    __u64 package;
};

// `head` is that of a glob, or of a sub that has none.
SHARED_FUNCTION struct perl_name perl_name_of(void* reader, const __u64* head) {
    const __u64 address = head[VALUE_BODY] + PERL_COMMON_BODY_BYTES;
    struct perl_name name = {PERL_UNREADABLE_TEXT, 0};
    __u64 body[CODE_NAME + 1];
    if (PERL_VALUE_TYPE(head) == PERL_GLOB && read_perl_words(reader, address, body, GLOB_WORDS)) {
        name.text = PERL_KEY_TEXT(body[GLOB_NAME]);
        name.package = body[GLOB_PACKAGE];
    } else if (PERL_VALUE_TYPE(head) == PERL_CODE &&
               read_perl_words(reader, address, body, CODE_NAME + 1)) {
        name.text = PERL_KEY_TEXT(body[CODE_NAME]);
        name.package = body[CODE_PACKAGE];
    }
    return name;
}

// The address of its name's text.
SHARED_FUNCTION __u64 perl_package_text(void* reader, const struct perl_layout* layout,
                                        __u64 package) {
    __u64 words[PACKAGE_WORDS];
    if (!package) {
        return 0;
    }
    if (!read_perl_words(reader, package, words, VALUE_WORDS)) {
        return PERL_UNREADABLE_TEXT;
    }
    if (!PERL_HASH_HAS_NAMES(words)) {
        return 0;
    }
    __u64 names = words[VALUE_BODY] + PERL_COMMON_BODY_BYTES;
    if (!layout->has_names_in_body) {
        if (!read_perl_words(reader, words[VALUE_BODY] + PERL_LAST_BUCKET_OFFSET, words, 1)) {
            return PERL_UNREADABLE_TEXT;
        }
        names = words[VALUE_CONTENT] + (words[0] + 1) * sizeof(__u64);
    }
    // A package that has had several names keeps a list, and its own comes first.
    if (!read_perl_words(reader, names, words, PACKAGE_WORDS) ||
        (words[PACKAGE_NAME] && words[PACKAGE_NAME_COUNT] >> 32 &&
         !read_perl_words(reader, words[PACKAGE_NAME], words, 1))) {
        return PERL_UNREADABLE_TEXT;
    }
    return words[PACKAGE_NAME] ? PERL_KEY_TEXT(words[PACKAGE_NAME]) : 0;
}

// Of all of a text: generated code has names that differ anywhere. Never 0.
SHARED_FUNCTION __u64 print_of_perl_text(const __u64* words, __u64 bytes) {
    __u64 print = bytes;
    for (__u64 index = 0; index < PERL_TEXT_WORDS; index++) {
        if (bytes < sizeof(__u64)) {
            return mix(print, words[index] & ((1ULL << bytes * 8) - 1)) | 1;
        }
        print = mix(print, words[index]);
        bytes -= sizeof(__u64);
    }
    return 1;
}

// Never 0. One round of `mix` would give the same for two texts that have changed places.
SHARED_FUNCTION __u64 print_of_perl_name(__u64 name_print, __u64 package_print) {
    return mix(mix(0, name_print), package_print) | 1;
}

// What stands for a text that a frame does not have.
#define PERL_NO_TEXT_PRINT 2ULL
