// What both halves know of CRuby's objects. Valid as C and as C++.
#pragma once

#include "record/stack/runtime/frame_words.h"

// Offsets in CRuby's structs.
struct ruby_layout {
    __u8 thread_context;
    __u8 frame_bytes;
    __u8 body_lines;
    // Where a short string's bytes lie in its object.
    __u8 embedded_text;
    // An object with all of these has lived through several collections.
    __u8 old_flags;
    // The words of the interpreter's thread-local block that may hold the execution context.
    __u16 context_offset;
    __u16 context_words;
    // Where this process's garbage collector counts its runs, or 0.
    __u64 collector_counts;
    // A variable that is set while ZJIT is on, or 0.
    __u64 zjit_entry;
};

// Words of an execution context. A sample that may have frames of YJIT brings its start along.
enum { CONTEXT_STACK, CONTEXT_STACK_WORDS, CONTEXT_FRAME, CONTEXT_THREAD = 6, CONTEXT_WORDS };
#define CONTEXT_START_BYTES (CONTEXT_FRAME * sizeof(__u64))

// The usual two, for the body of its instruction sequence, and then its method entry under a
// fingerprint of that.
#define WORDS_PER_RUBY_FRAME 3
#define FRAME_IS_RESCUE FRAME_FIRST_OWN_FLAG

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

enum ruby_collector {
    COLLECTOR_REASON,
    COLLECTOR_START_TIME = 5,
    COLLECTOR_MINOR,
    COLLECTOR_MAJOR,
    COLLECTOR_RUNS = 13,
    COLLECTOR_WORDS
};
#define WAS_MAJOR_COLLECTION(counts) ((counts)[COLLECTOR_REASON] >> 32 & 0xff)

// False also in the moment that a run begins.
SHARED_FUNCTION int are_collector_counts(const __u64* counts) {
    return counts[COLLECTOR_RUNS] != 0 &&
           counts[COLLECTOR_RUNS] == counts[COLLECTOR_MINOR] + counts[COLLECTOR_MAJOR];
}

// The address of the position at which a call starts that gives all optional arguments.
SHARED_FUNCTION __u64 ruby_last_start(const __u64* body) {
    return body[BODY_STARTS] + RUBY_BODY_OPTIONAL_ARGUMENTS(body) * sizeof(__u64);
}

// A line table has entries, and an index from positions to those. That opens with a count for each
// of the first words, nine to a word. Blocks of bits follow, each after two words of running
// counts.
#define RUBY_ENTRY_BYTES 12UL
#define RUBY_COUNTED_WORDS 54
#define RUBY_COUNTS_PER_WORD 9
#define RUBY_BLOCK_BITS 512
#define RUBY_BLOCK_HEADER_BYTES 16
// From ruby_layout.body_lines.
enum { RUBY_LINE_COUNT_OFFSET = 16, RUBY_LINE_INDEX_OFFSET = 24 };

SHARED_FUNCTION struct text_place ruby_line_entries(const struct ruby_layout* layout,
                                                    const __u64* body) {
    const __u32 count = field_at(body, layout->body_lines + RUBY_LINE_COUNT_OFFSET);
    const struct text_place place = {field_at(body, layout->body_lines), count * RUBY_ENTRY_BYTES};
    return place;
}

SHARED_FUNCTION struct text_place ruby_line_index(const struct ruby_layout* layout,
                                                  const __u64* body) {
    const __u64 words = RUBY_BODY_WORDS_OF_CODE(body);
    const __u64 counted = words < RUBY_COUNTED_WORDS ? words : RUBY_COUNTED_WORDS;
    const __u64 blocks = (words - counted + RUBY_BLOCK_BITS - 1) / RUBY_BLOCK_BITS;
    struct text_place place = {field_at(body, layout->body_lines + RUBY_LINE_INDEX_OFFSET), 0};
    if (ruby_line_entries(layout, body).bytes > RUBY_ENTRY_BYTES) {
        place.bytes = (counted + RUBY_COUNTS_PER_WORD - 1) / RUBY_COUNTS_PER_WORD * sizeof(__u64) +
                      blocks * (RUBY_BLOCK_HEADER_BYTES + RUBY_BLOCK_BITS / 8);
    }
    return place;
}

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
