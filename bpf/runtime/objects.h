// The interpreters' objects and their fingerprints, as BPF and the recorder both see them. Valid as
// C and as C++.
//
// Code is freed, and other code takes its address. So a sample carries a fingerprint of each code
// object, and the recorder accepts only names that give the same one.
#pragma once

#include "bpf/shared.h"

#define SHARED_FUNCTION static inline __attribute__((always_inline))

// The bytes from `offset` to the end of their word. `object` has OBJECT_WORDS.
SHARED_FUNCTION __u64 field_at(const __u64* object, __u8 offset) {
    return object[offset / 8] >> (offset % 8 * 8);
}

struct text_place {
    __u64 address;
    __u64 bytes;
};

// Paths and qualified names differ most at their end.
#define TAIL_WORDS 4
#define TEXT_HEADER_WORDS 5

// `tail` holds the text's last bytes, or all of them and then zeros. Never 0.
SHARED_FUNCTION __u64 print_of_text(const __u64* tail, __u64 bytes) {
    return mix(mix(mix(mix(bytes, tail[0]), tail[1]), tail[2]), tail[3]) | 1;
}

SHARED_FUNCTION __u64 print_with_texts(__u64 print, __u64 name_print, __u64 file_print) {
    return mix(mix(print, name_print), file_print);
}

#define PYTHON_CODE_BYTES 144
#define PYTHON_TEXT_KIND(header) ((header)[4] >> 2 & 7)
#define PYTHON_TEXT_IS_COMPACT(header) ((header)[4] >> 5 & 1)
#define PYTHON_TEXT_IS_ASCII(header) ((header)[4] >> 6 & 1)

// Of a compact string, whose characters follow its header.
SHARED_FUNCTION struct text_place python_text(const struct python_layout* layout, __u64 address,
                                              const __u64* header) {
    struct text_place place;
    place.address = address + (PYTHON_TEXT_IS_ASCII(header) ? layout->ascii_header_bytes
                                                            : layout->text_header_bytes);
    place.bytes = header[2] * PYTHON_TEXT_KIND(header);
    return place;
}

// A version number is unique to its code object. Without one, the texts have to be added.
SHARED_FUNCTION __u64 print_of_python_code(const struct python_layout* layout, const __u64* code) {
    __u64 print = (__u32)field_at(code, layout->code_first_line);
    if (layout->code_version != NO_FIELD) {
        print |= field_at(code, layout->code_version) << 32;
    }
    print = mix(mix(print, field_at(code, layout->code_name)), field_at(code, layout->code_file));
    return mix(print, field_at(code, layout->code_lines));
}

#define RUBY_TYPE(flags) ((flags)&0x1f)
enum ruby_type {
    RUBY_CLASS = 2,
    RUBY_MODULE = 3,
    RUBY_STRING = 5,
    RUBY_ARRAY = 7,
    RUBY_MEMO = 0x1a
};
#define RUBY_MEMO_TYPE(flags) (RUBY_TYPE(flags) == RUBY_MEMO ? (flags) >> 12 & 0xf : 0)
enum ruby_memo_type { RUBY_SPECIAL_VARIABLES = 2, RUBY_METHOD_ENTRY = 6 };
// One bit: a string that has it keeps its bytes outside, and an array its elements inside.
#define RUBY_STORAGE_FLAG 0x2000

// Indexes of words.
enum ruby_body {
    BODY_INSTRUCTIONS = 1,
    BODY_COUNTS = 3,
    BODY_STARTS = 6,
    BODY_PATH = 8,
    BODY_BASE_LABEL,
    BODY_LABEL,
    BODY_LINE
};
enum ruby_method { METHOD_DEFINITION = 2, METHOD_CALLED_ID, METHOD_OWNER, METHOD_WORDS };
#define RUBY_BODY_BYTES 152
#define RUBY_BODY_WORDS_OF_CODE(body) ((body)[0] >> 32)
#define RUBY_BODY_OPTIONAL_ARGUMENTS(body) ((body)[BODY_COUNTS] >> 32)

SHARED_FUNCTION struct text_place ruby_text(const struct ruby_layout* layout, __u64 address,
                                            const __u64* header) {
    struct text_place place = {header[3], header[2]};
    if (!(header[0] & RUBY_STORAGE_FLAG)) {
        place.address = address + layout->embedded_text;
        // Where the bytes take the length's place, the flags hold it.
        if (layout->embedded_text == 2 * sizeof(__u64)) {
            place.bytes = header[0] >> 14 & 0x1f;
        }
    }
    return place;
}

SHARED_FUNCTION __u64 ruby_elements(__u64 address, const __u64* header) {
    return header[0] & RUBY_STORAGE_FLAG ? address + 2 * sizeof(__u64) : header[4];
}

SHARED_FUNCTION __u64 print_of_ruby_body(const struct ruby_layout* layout, const __u64* body) {
    __u64 print = mix(mix(body[0], body[BODY_INSTRUCTIONS]), (__u32)body[BODY_LINE]);
    return mix(mix(mix(print, body[BODY_PATH]), body[BODY_LABEL]),
               field_at(body, layout->body_lines));
}

// The third word of a Ruby frame.
SHARED_FUNCTION __u64 ruby_method_word(__u64 address, const __u64* method) {
    __u64 print =
        mix(mix(method[METHOD_DEFINITION], method[METHOD_CALLED_ID]), method[METHOD_OWNER]);
    return print << ADDRESS_BITS | address;
}
