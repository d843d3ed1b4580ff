// The labels of runtime/pprof, which Go keeps on each goroutine. They never change once it has
// them.
#pragma once

#include "bpf/labels/label_words.h"
#include "bpf/runtime/go/goroutine.h"

#define MOST_GO_LABELS 64
// Until Go 1.24 they are a map, whose buckets hold a byte of each hash, the keys, the values, and
// the address of a bucket that it has overflowed into.
#define BUCKET_ENTRIES 8ULL
#define STRING_BYTES 16
#define BUCKET_BYTES (BUCKET_ENTRIES * (1 + 2 * STRING_BYTES) + sizeof(__u64))
#define LEAST_HASH_BYTE 5
#define MOST_BUCKET_BITS 3

struct go_string {
    __u64 address;
    __u64 bytes;
};

struct go_map {
    __u64 count;
    __u8 flags;
    __u8 bucket_bits;
    __u64 buckets;
};

// Of a search's own words.
enum { LABELS_LEFT, CHAIN_BUCKET, HASH_BYTES };

// Verified once.
__noinline int add_go_label(__u64 key_place, __u64 value_place) {
    struct go_string key;
    struct go_string value;
    if (!read_user(&key, sizeof(key), key_place) ||
        !read_user(&value, sizeof(value), value_place)) {
        return mark_labels_unreadable();
    }
    return add_named_label(key.address, key.bytes, value.address, value.bytes);
}

static long take_listed_label(__u64 index, struct sample** context) {
    struct label_search* search = search_of(*context);
    if (search->own[LABELS_LEFT] == 0) {
        return 1;
    }
    search->own[LABELS_LEFT]--;
    add_go_label(search->next, search->next + STRING_BYTES);
    search->next += 2ULL * STRING_BYTES;
    return 0;
}
REPEATABLE(take_listed_label, THICK_STEPS);

static long take_mapped_label(__u64 index, struct sample** context) {
    struct label_search* search = search_of(*context);
    __u64* own = search->own;
    __u64 entry = index % BUCKET_ENTRIES;
    if (own[LABELS_LEFT] == 0) {
        return 1;
    }
    if (entry == 0) {
        own[CHAIN_BUCKET] =
            own[CHAIN_BUCKET] ? read_word(own[CHAIN_BUCKET] + BUCKET_BYTES - sizeof(__u64)) : 0;
        if (!own[CHAIN_BUCKET]) {
            if (search->next == search->end) {
                return 1;
            }
            own[CHAIN_BUCKET] = search->next;
            search->next += BUCKET_BYTES;
        }
        own[HASH_BYTES] = read_word(own[CHAIN_BUCKET]);
    }
    if ((__u8)(own[HASH_BYTES] >> 8 * entry) >= LEAST_HASH_BYTE) {
        __u64 key = own[CHAIN_BUCKET] + BUCKET_ENTRIES + entry * STRING_BYTES;
        own[LABELS_LEFT]--;
        add_go_label(key, key + BUCKET_ENTRIES * STRING_BYTES);
    }
    return 0;
}
REPEATABLE(take_mapped_label, THICK_STEPS);

// The goroutine that the thread is running, also while it is on its system stack; or 0.
static __always_inline __u64 running_goroutine(const struct go_layout* go) {
    const __u64 to_machine = __builtin_offsetof(struct goroutine, machine);
    __u64 current = goroutine_of_thread(bpf_get_current_task_btf(), go->thread_offset);
    __u64 machine = current ? read_word(current + to_machine) : 0;
    __u64 running = machine ? read_word(machine + go->running_offset) : 0;
    return running == current || (running && read_word(running + to_machine) == machine) ? running
                                                                                         : 0;
}

static __always_inline void add_runtime_labels(struct sample* sample, __u64 place) {
    struct label_search* search = search_of(sample);
    __u64 goroutine = running_goroutine(go_of(sample));
    __u64 labels = goroutine ? read_word(goroutine + (place & ~LABELS_ARE_LISTED)) : 0;
    if (!labels) {
        return;
    }
    search->own[LABELS_LEFT] = 1;
    if (place & LABELS_ARE_LISTED) {
        __u64 list[2];
        if (read_user(list, sizeof(list), labels)) {
            search->next = list[0];
            search->own[LABELS_LEFT] = list[1];
            repeat(MOST_GO_LABELS, take_listed_label, &sample);
        }
    } else {
        struct go_map map;
        if (read_user(&map, sizeof(map), read_word(labels)) &&
            map.bucket_bits <= MOST_BUCKET_BITS) {
            search->next = map.buckets;
            search->end = map.buckets + (BUCKET_BYTES << map.bucket_bits);
            search->own[LABELS_LEFT] = map.count;
            search->own[CHAIN_BUCKET] = 0;
            repeat(2 * MOST_GO_LABELS, take_mapped_label, &sample);
        }
    }
    // A map that was still growing has the rest in its old buckets.
    if (search->own[LABELS_LEFT] != 0) {
        mark_labels_unreadable();
    }
}
