// OpenTelemetry's thread context, as its proposal 4947 lays it out.
#pragma once

#include "bpf/labels/label_words.h"

#define MOST_ATTRIBUTES 64
// A descriptor holds a distance where it is below this, and otherwise an address.
#define MOST_STATIC_DISTANCE (1 << 20)

struct context_head {
    __u32 trace_id[4];
    __u32 span_id[2];
    __u8 is_valid;
    __u8 trace_flags;
    __u16 attribute_bytes;
};

// `index` has a module's number and an offset in its block. 0 where the thread has no such block
// yet.
static __always_inline __u64 find_in_block(const struct label_layout* layout, __u64 thread,
                                           __u64 index) {
    __u64 words[2] = {};
    read_user(words, sizeof(words), index);
    // NOLINTBEGIN(bugprone-branch-clone): the two differ only on some CPUs
    __u64 table =
        read_word(thread + (layout->has_musl ? MUSL_THREAD_TABLE_DISTANCE : THREAD_TABLE_DISTANCE));
    // NOLINTEND(bugprone-branch-clone)
    // glibc has two words for each module, and the table's length before its start.
    __u64 entry_bytes = (layout->has_musl ? 1 : 2) * sizeof(__u64);
    if (words[0] - 1 >= read_word(table - (layout->has_musl ? 0 : entry_bytes))) {
        return 0;
    }
    __s64 block = read_word(table + words[0] * entry_bytes);
    return block > 0 ? block + words[1] : 0;
}

// The address of the thread's pointer, or 0. A word that the loader has yet to fill in is 0.
static __always_inline __u64 find_context_pointer(const struct label_layout* layout, __u64 thread) {
    if (layout->way == CONTEXT_BY_MODULE) {
        return find_in_block(layout, thread, layout->place);
    }
    __s64 distance =
        layout->way == CONTEXT_AT_DISTANCE
            ? layout->place
            : read_word(layout->place + (layout->way == CONTEXT_BY_DESCRIPTOR ? sizeof(__u64) : 0));
    if (layout->way == CONTEXT_BY_DESCRIPTOR && distance >= MOST_STATIC_DISTANCE) {
        return find_in_block(layout, thread, distance);
    }
    return distance ? thread + distance : 0;
}

// Verified once.
__noinline int add_attribute(__u64 number, __u64 address, __u64 bytes) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return 0;
    }
    const struct label_layout* layout = labels_of(sample);
    for (__u64 key = 0; key < LABEL_KEYS; key++) {
        if (layout->attributes[key] == number) {
            return add_label(key, address, bytes,
                             number < ATTRIBUTE_TRACE_ID ? LABEL_WHOLE : LABEL_ID);
        }
    }
    if (number >= layout->known_attributes && number < ATTRIBUTE_TRACE_ID) {
        // Only the process can tell its name, and only while it lives.
        sample->header.flags |= SAMPLE_URGENT;
        add_label(UNNAMED_KEY + number, address, bytes, LABEL_WHOLE);
    }
    return 0;
}

static long take_attribute(__u64 count, struct sample** context) {
    struct label_search* search = search_of(*context);
    __u8 head[2];
    __u64 value = search->next + sizeof(head);
    if (value > search->end || !read_user(head, sizeof(head), search->next)) {
        return 1;
    }
    search->next = value + head[1];
    if (search->next <= search->end) {
        add_attribute(head[0], value, head[1]);
    }
    return 0;
}
REPEATABLE(take_attribute, THICK_STEPS);

static __always_inline void add_thread_context(struct sample* sample) {
    __u64 thread = KERNEL_FIELD(bpf_get_current_task_btf(), THREAD_POINTER_FIELD);
    __u64 pointer = thread ? find_context_pointer(labels_of(sample), thread) : 0;
    __u64 record = pointer ? read_word(pointer) : 0;
    struct context_head head;
    if (!record || !read_user(&head, sizeof(head), record) || head.is_valid != 1) {
        return;
    }
    if (head.span_id[0] | head.span_id[1]) {
        add_attribute(ATTRIBUTE_TRACE_ID, record, sizeof(head.trace_id));
        add_attribute(ATTRIBUTE_SPAN_ID, record + sizeof(head.trace_id), sizeof(head.span_id));
    }
    struct label_search* search = search_of(sample);
    search->next = record + sizeof(head);
    search->end = search->next + head.attribute_bytes;
    repeat(MOST_ATTRIBUTES, take_attribute, &sample);
    if (search->next + 2 <= search->end) {
        mark_labels_unreadable();
    }
}
