// Adding request labels to a sample.
#pragma once

#include "bpf/core/maps.h"
#include "record/stack/labels/label_layout.h"

#define VALUE_WORDS (LABEL_VALUE_BYTES / sizeof(__u64))
#define VALUE_SLOTS 4096
#define VALUE_PROBES 8

_Static_assert(sizeof(struct label_layout) <= sizeof(struct labels_layout), "");

// A search for labels in progress. It borrows the room of an interpreter's walk, which comes later.
struct label_search {
    __u64 next;
    __u64 end;
    // For each runtime to use as it likes.
    __u64 own[8];
    __u64 text[VALUE_WORDS];
};

static __always_inline struct label_search* search_of(struct sample* sample) {
    return (void*)sample->second_stack.room;
}

static __always_inline const struct label_layout* labels_of(const struct sample* sample) {
    return (const void*)&sample->labels;
}

// The values that each key has had in this segment. It takes no lock, so it is safe in an NMI; a
// race lets one value more through.
static struct seen_values {
    __u32 generation;
    __u32 count;
    // A generation's low byte, under a hash.
    __u32 slots[VALUE_SLOTS];
} seen[LABEL_KEYS];

// A value for each request would make every sample a new stack, in the kernel and in the capture.
static __always_inline bool is_within_cap(__u64 key, __u64 hash, __u32 generation) {
    struct seen_values* values = &seen[key % LABEL_KEYS];
    __u32 tag = (__u32)(hash >> 32) << 8 | (__u8)(generation % 255 + 1);
    if (values->generation != generation) {
        values->generation = generation;
        values->count = 0;
    }
    for (__u64 probe = 0; probe < VALUE_PROBES; probe++) {
        __u64 index = (hash + probe * probe) % VALUE_SLOTS;
        if (values->slots[index] == tag) {
            return true;
        }
        if ((__u8)values->slots[index] != (__u8)tag) {
            if (values->count >= LABEL_VALUES) {
                return false;
            }
            values->slots[index] = tag;
            values->count++;
            return true;
        }
    }
    return false;
}

static __always_inline bool read_text(struct sample* sample, __u64 address, __u64 bytes) {
    __u64* text = search_of(sample)->text;
    __builtin_memset(text, 0, LABEL_VALUE_BYTES);
    barrier_var(bytes);
    return bytes <= LABEL_VALUE_BYTES && (bytes == 0 || read_user(text, bytes, address));
}

static __always_inline void push_label(struct sample* sample, struct label_head head) {
    __u64 index = sample->word_count;
    __u64 words = 1 + (head.bytes + sizeof(__u64) - 1) / sizeof(__u64);
    barrier_var(index);
    if (index >= config.word_capacity || sample->header.label_words + words > MOST_LABEL_WORDS) {
        return;
    }
    __u64* to = &words_of(sample)[index];
    *(struct label_head*)to = head;
    __builtin_memcpy(to + 1, search_of(sample)->text, LABEL_VALUE_BYTES);
    sample->word_count += words;
    sample->header.label_words += words;
}

// Verified once, as are the next two.
__noinline int mark_labels_unreadable(void) {
    struct sample* sample = this_cpu_sample();
    if (sample) {
        push_label(sample, (struct label_head){.state = LABEL_UNREADABLE});
    }
    return 0;
}

__noinline int add_label(__u64 key, __u64 address, __u64 bytes, __u32 state) {
    struct sample* sample = this_cpu_sample();
    struct label_head head = {key, bytes < LABEL_VALUE_BYTES ? bytes : LABEL_VALUE_BYTES,
                              bytes > LABEL_VALUE_BYTES ? LABEL_CUT : state};
    if (!sample || !read_text(sample, address, head.bytes) ||
        sample->header.label_words + 2 + VALUE_WORDS > MOST_LABEL_WORDS) {
        return mark_labels_unreadable();
    }
    __u64 hash = head.bytes;
    for (__u64 word = 0; word < VALUE_WORDS; word++) {
        hash = mix(hash, search_of(sample)->text[word]);
    }
    // Until it is hashed, a sample has its generation in the place of its stack's ID.
    if (key < LABEL_KEYS && !is_within_cap(key, hash, sample->header.stack_id)) {
        head = (struct label_head){key, 0, LABEL_PAST_CAP};
    }
    push_label(sample, head);
    return 0;
}

// Adds it if its key is wanted.
__noinline int add_named_label(__u64 key_address, __u64 key_bytes, __u64 address, __u64 bytes) {
    struct sample* sample = this_cpu_sample();
    if (!sample || key_bytes > LABEL_KEY_BYTES) {
        return 0;
    }
    if (!read_text(sample, key_address, key_bytes)) {
        return mark_labels_unreadable();
    }
    __u64 hash = hash_label_key(search_of(sample)->text, key_bytes);
    for (__u64 key = 0; key < LABEL_KEYS; key++) {
        if (config.label_keys[key] == hash) {
            return add_label(key, address, bytes, LABEL_WHOLE);
        }
    }
    return 0;
}
