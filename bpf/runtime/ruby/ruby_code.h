// Telling CRuby's instruction sequences and method entries from others that had their address.
#pragma once

#include "bpf/runtime/lasting_objects.h"
#include "bpf/runtime/ruby/ruby_thread.h"
#include "bpf/runtime/walker.h"

enum { SEQUENCE_FLAGS, SEQUENCE_BODY = 2, SEQUENCE_WORDS };

// Only a major collection frees or moves old objects, and it has ended once a minor one has begun.
// 0 until then, and where the recorder has not found the collector's counts.
static __always_inline __u64 read_ruby_era(struct sample* sample) {
    __u64* counts = walk_of(sample)->table;
    __u64 address = layout_of(sample)->collector_counts;
    return address && read_user(counts, COLLECTOR_WORDS * sizeof(__u64), address) &&
                   are_collector_counts(counts) && !WAS_MAJOR_COLLECTION(counts)
               ? era_of_program(sample, counts[COLLECTOR_MAJOR])
               : 0;
}

static __always_inline bool is_old(const struct sample* sample, __u64 flags) {
    return (flags & layout_of(sample)->old_flags) == layout_of(sample)->old_flags;
}

// Of a string, or of the first string of an array. 0 where it cannot be read.
__noinline __u64 read_ruby_text_print(__u64 address) {
    struct sample* sample = this_cpu_sample();
    __u64 header[TEXT_HEADER_WORDS];
    if (!sample) {
        return 0;
    }
    struct known_object* known = slot_for(sample, address);
    if (holds(known, sample, address)) {
        return known->print;
    }
    __u64 text = address;
    if (!read_user(header, sizeof(header), text)) {
        return 0;
    }
    if (RUBY_TYPE(header[0]) == RUBY_ARRAY) {
        text = read_word(ruby_elements(text, header));
        if (!read_user(header, sizeof(header), text)) {
            return 0;
        }
    }
    struct text_place place = ruby_text(layout_of(sample), text, header);
    claim(known, sample, address);
    return known->print = read_text_print(place.address, place.bytes);
}

// Fills the instruction sequence's slot.
__noinline int learn_ruby_code(__u64 sequence) {
    struct sample* sample = this_cpu_sample();
    __u64 header[SEQUENCE_WORDS];
    if (!sample || !read_user(header, sizeof(header), sequence) ||
        !read_user(walk_of(sample)->object, RUBY_BODY_BYTES, header[SEQUENCE_BODY])) {
        return false;
    }
    const __u64* body = walk_of(sample)->object;
    __u64 label_print = read_ruby_text_print(body[BODY_LABEL]);
    __u64 path_print = read_ruby_text_print(body[BODY_PATH]);
    struct known_object* code = slot_for(sample, sequence);
    claim(code, sample, sequence);
    code->word = ADDRESS_OF(header[SEQUENCE_BODY]);
    code->instructions = body[BODY_INSTRUCTIONS];
    code->print = print_of_ruby_body(layout_of(sample), body);
    add_texts(code, label_print, path_print);
    note_code(sample, code);
    if (is_old(sample, header[SEQUENCE_FLAGS]) && !(code->word & FRAME_TEXT_UNREAD)) {
        keep(ruby_of(sample)->era, sequence, code);
    }
    return true;
}

// The third word of a frame, from what its method's environment holds. 0 outside any method.
__noinline __u64 learn_ruby_method(__u64 held) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !may_be_object(held)) {
        return 0;
    }
    struct known_object* known = slot_for(sample, held);
    if (holds(known, sample, held)) {
        return known->word;
    }
    __u64* method = walk_of(sample)->object;
    __u64 address = held;
    read_user(method, METHOD_WORDS * sizeof(__u64), address);
    // The first use of $~ or $_ puts their holder in the method entry's place.
    if (RUBY_MEMO_TYPE(method[0]) == RUBY_SPECIAL_VARIABLES) {
        address = ADDRESS_OF(method[1]);
        read_user(method, METHOD_WORDS * sizeof(__u64), address);
    }
    *known = (struct known_object){};
    claim(known, sample, held);
    if (RUBY_MEMO_TYPE(method[0]) != RUBY_METHOD_ENTRY) {
        return 0;
    }
    known->word = ruby_method_word(address, method);
    if (is_first_showing(sample, known->word, 0)) {
        walk_of(sample)->needs |= WANTS_RECORDER;
    }
    if (is_old(sample, method[0])) {
        keep(address == held ? ruby_of(sample)->era : 0, address, known);
    }
    return known->word;
}

__noinline int add_ruby_text_memory(__u64 address) {
    struct sample* sample = this_cpu_sample();
    __u64 header[TEXT_HEADER_WORDS];
    if (!sample) {
        return 0;
    }
    read_user(header, sizeof(header), address);
    if (RUBY_TYPE(header[0]) == RUBY_ARRAY) {
        __u64 first = ruby_elements(address, header);
        add_memory(address, sizeof(header));
        add_memory(first, sizeof(__u64));
        address = read_word(first);
        read_user(header, sizeof(header), address);
    }
    struct text_place place = ruby_text(layout_of(sample), address, header);
    add_memory(address, sizeof(header));
    return add_memory(place.address, place.bytes);
}

static __always_inline void add_code_memory(struct sample* sample, __u64 address) {
    __u64* body = walk_of(sample)->object;
    read_user(body, RUBY_BODY_BYTES, address);
    add_memory(address, RUBY_BODY_BYTES);
    add_ruby_text_memory(body[BODY_LABEL]);
    add_ruby_text_memory(body[BODY_PATH]);
    if (body[BODY_BASE_LABEL] != body[BODY_LABEL]) {
        add_ruby_text_memory(body[BODY_BASE_LABEL]);
    }
    if (RUBY_BODY_OPTIONAL_ARGUMENTS(body)) {
        add_memory(ruby_last_start(body), sizeof(__u64));
    }
    struct text_place entries = ruby_line_entries(layout_of(sample), body);
    struct text_place index = ruby_line_index(layout_of(sample), body);
    add_memory(entries.address, entries.bytes);
    add_memory(index.address, index.bytes);
}
