// What both halves know of CPython's objects. Valid as C and as C++.
#pragma once

#include "record/stack/runtime/frame_words.h"

// Offsets in CPython's structs. python_versions.h has a row for each version.
struct python_layout {
    __u8 thread_id;
    __u8 thread_frame;
    // A _PyCFrame is a local variable of the loop. Some versions keep the current frame in it, and
    // right after that the _PyCFrame before.
    __u8 thread_cframe;
    __u8 cframe_frame;
    __u8 frame_bytes;
    __u8 frame_code;
    __u8 frame_previous;
    __u8 frame_position;
    __u8 frame_owner;
    __u8 frame_is_entry;
    // Without the GIL, each thread may run a copy of the instructions: which one a frame runs.
    __u8 frame_copy;
    // A frame that runs nothing lies at the root of every stack.
    __u8 has_base_frame;
    // The position counts units of this many bytes. 0 where it points into `code_instructions`.
    __u8 position_unit;
    __u8 code_instructions;
    __u8 code_first_line;
    __u8 code_file;
    __u8 code_name;
    __u8 code_lines;
    __u8 code_version;
    // Points at a count, and then the address of each copy.
    __u8 code_copies;
    // All that BPF reads of a code object.
    __u8 code_bytes;
    // Without the GIL, objects have so many more bytes before their type.
    __u8 longer_head_bytes;
    __u8 text_kind_bit;
    __u8 ascii_header_bytes;
    __u8 text_header_bytes;
    // The words of the thread-local block that may hold the thread's state. None where a pthread
    // key does.
    __u16 state_offset;
    __u16 state_words;
    // In a PyInterpreterState: the next one, and its first thread state.
    __u16 interpreter_next;
    __u16 interpreter_threads;
    // Where the process keeps the newest of its interpreters, and then the main one. 0 if unknown.
    __u64 interpreter_list;
};

// One more word ends the stack: how far above the stack pointer the innermost running loop keeps
// its mark on the C stack, or 0, and the flags below.
#define WORDS_PER_PYTHON_FRAME 2
#define FRAME_IS_GENERATOR FRAME_FIRST_OWN_FLAG

// The mark lies in the frame that the frame pointer ends.
#define MARK_IS_UNDER_BP (1ULL << 32)
// The process has more than one Python interpreter.
#define MARK_HAS_SUBINTERPRETERS (1ULL << 33)
// Some of the frames are of a thread state that had to be searched for.
#define MARK_IS_JOINED (1ULL << 34)
// Other code may have had the same version numbers, so the fingerprints cover the texts too.
#define MARK_REPEATS_VERSIONS (1ULL << 35)

// Indexes of words in any object, in a type, and in a bytes object. They count from `python_head`.
enum { PYTHON_REFERENCES, PYTHON_TYPE, PYTHON_SIZE, PYTHON_TYPE_NAME, PYTHON_BYTES_DATA };

// From here on, objects look the same with and without the GIL.
SHARED_FUNCTION __u64 python_head(const struct python_layout* layout, __u64 address) {
    return address + layout->longer_head_bytes;
}

SHARED_FUNCTION __u64 python_word(const struct python_layout* layout, __u64 address, __u64 index) {
    return python_head(layout, address) + index * sizeof(__u64);
}

// `header` is what lies at a string's `python_head`.
#define PYTHON_TEXT_STATE(layout, header) ((header)[4] >> (layout)->text_kind_bit)
#define PYTHON_TEXT_KIND(layout, header) (PYTHON_TEXT_STATE(layout, header) & 7)
#define PYTHON_TEXT_IS_COMPACT(layout, header) (PYTHON_TEXT_STATE(layout, header) >> 3 & 1)
#define PYTHON_TEXT_IS_ASCII(layout, header) (PYTHON_TEXT_STATE(layout, header) >> 4 & 1)

// Of a compact string, whose characters follow its header.
SHARED_FUNCTION struct text_place python_text(const struct python_layout* layout, __u64 address,
                                              const __u64* header) {
    struct text_place place;
    place.address = address + (PYTHON_TEXT_IS_ASCII(layout, header) ? layout->ascii_header_bytes
                                                                    : layout->text_header_bytes);
    place.bytes = header[2] * PYTHON_TEXT_KIND(layout, header);
    return place;
}

// All that the recorder reads.
SHARED_FUNCTION __u64 python_code_bytes(const struct python_layout* layout) {
    return layout->code_instructions != NO_FIELD ? layout->code_instructions : layout->code_bytes;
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
