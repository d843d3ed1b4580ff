// Telling CPython's code objects from others that had their address.
#pragma once

#include "bpf/runtime/python/python_thread.h"
#include "bpf/runtime/walker.h"

// With its header, nearly every name is within so many bytes, and every path.
#define USUAL_NAME_BYTES 112
#define USUAL_PATH_BYTES 192

// 0 where it cannot be read. A usual text takes one read, into the walk's `table`.
static __always_inline __u64 read_python_text_print(struct sample* sample, __u64 address,
                                                    const __u64 usual_bytes) {
    __u64* header = walk_of(sample)->table;
    __u64 head = python_head(layout_of(sample), address);
    __u64 bytes = usual_bytes;
    if (!read_user(header, usual_bytes, head)) {
        bytes = TEXT_HEADER_WORDS * sizeof(__u64);
        read_user(header, TEXT_HEADER_WORDS * sizeof(__u64), head);
    }
    if (!PYTHON_TEXT_IS_COMPACT(layout_of(sample), header)) {
        return 0;
    }
    struct text_place place = python_text(layout_of(sample), address, header);
    __u64 end = place.address - head + place.bytes;
    if (place.bytes > bytes || end > bytes) {
        return read_text_print(place.address, place.bytes);
    }
    __u64* after = (void*)header + (__u8)end;
    for (int word = 0; word < TAIL_WORDS; word++) {
        after[word] = 0;
    }
    __u64 tail =
        place.bytes < TAIL_WORDS * sizeof(__u64) ? place.bytes : TAIL_WORDS * sizeof(__u64);
    return print_of_text((void*)header + (__u8)(end - tail), place.bytes);
}

static __always_inline __u64 read_python_file_print(struct sample* sample, __u64 address) {
    struct known_object* known = slot_for(sample, address);
    if (!holds(known, sample, address)) {
        claim(known, sample, address);
        known->print = read_python_text_print(sample, address, USUAL_PATH_BYTES);
    }
    return known->print;
}

static __always_inline bool read_python_code(struct sample* sample, __u64 address) {
    return read_user(walk_of(sample)->object, layout_of(sample)->code_bytes, address);
}

// Fills the code object's slot. Its `instructions` are those of that copy, under the copy's number.
__noinline int learn_python_code(__u64 address, __u64 copy) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !read_python_code(sample, address)) {
        return false;
    }
    const struct python_layout* layout = layout_of(sample);
    const __u64* object = walk_of(sample)->object;
    struct known_object code = {.word = address, .print = print_of_python_code(layout, object)};
    // The first copy lies in the code object.
    __u64 instructions =
        copy ? read_word(field_at(object, layout->code_copies) + (1 + copy) * sizeof(__u64))
             : address + layout->code_instructions;
    code.instructions = copy << ADDRESS_BITS | ADDRESS_OF(instructions);
    if (layout->code_version == NO_FIELD ||
        python_of(sample)->search.marks & MARK_REPEATS_VERSIONS) {
        __u64 name = field_at(object, layout->code_name);
        __u64 name_print = read_python_text_print(sample, name, USUAL_NAME_BYTES);
        add_texts(&code, name_print,
                  read_python_file_print(sample, field_at(object, layout->code_file)));
    }
    claim(&code, sample, address);
    *slot_for(sample, address) = code;
    note_code(sample, &code);
    return true;
}

static __always_inline void add_text_memory(struct sample* sample, __u64 address) {
    __u64* header = walk_of(sample)->table;
    const struct python_layout* layout = layout_of(sample);
    __u64 head = python_head(layout, address);
    read_user(header, TEXT_HEADER_WORDS * sizeof(__u64), head);
    struct text_place place = python_text(layout, address, header);
    add_memory(head,
               PYTHON_TEXT_IS_COMPACT(layout, header) ? place.address - head + place.bytes : -1ULL);
}

static __always_inline void add_code_memory(struct sample* sample, __u64 address) {
    const struct python_layout* layout = layout_of(sample);
    __u64* object = walk_of(sample)->object;
    read_python_code(sample, address);
    // The recorder checks the type once in each process.
    if (is_first_showing(sample, field_at(object, python_word(layout, 0, PYTHON_TYPE)), 0)) {
        walk_of(sample)->needs |= NEEDS_RECORDER;
    }
    add_memory(address, python_code_bytes(layout));
    add_text_memory(sample, field_at(object, layout->code_name));
    add_text_memory(sample, field_at(object, layout->code_file));
    __u64 lines = field_at(object, layout->code_lines);
    add_memory(python_head(layout, lines), PYTHON_BYTES_DATA * sizeof(__u64) +
                                               read_word(python_word(layout, lines, PYTHON_SIZE)));
}
