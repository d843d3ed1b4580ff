// What has been learnt of objects that cannot have been freed since. Reading an object is most of
// what a frame costs. An interpreter may use this where it can tell an era: a number that changes
// before any object that it has kept here is freed or moved.
#pragma once

#include "bpf/runtime/frames.h"

// Two to a cache line. The recorder sets the size: LASTING_BUCKETS.
#ifdef __bpf__
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct known_object[2]);
} lasting SEC(".maps");

static __always_inline void* bucket_at(__u32 index) {
    return bpf_map_lookup_elem(&lasting, &index);
}
#else
_Static_assert(sizeof(struct known_object[2]) == LASTING_BUCKET_WORDS * sizeof(__u64), "");

static __always_inline void* bucket_at(__u32 index) {
    return &this_host->lasting[(__u64)index * LASTING_BUCKET_WORDS];
}
#endif

static __always_inline __u64 era_of_program(const struct sample* sample, __u64 era) {
    const struct sample_header* header = &sample->header;
    return mix(mix(header->start_time, (__u64)header->pid << 32 | header->exec_id), era) | 1;
}

static __always_inline volatile struct known_object* find_bucket(__u64 key) {
    return bucket_at(key & (LASTING_BUCKETS(config.rule_bucket_mask + 1) - 1));
}

// CPUs share the table without a lock. The key is stored mixed with the rest, so an entry that is
// half written matches nothing.
static __always_inline __u64 seal(__u64 key, const struct known_object* object) {
    return key ^ object->word ^ object->print << 32 ^ object->instructions * 0x9e3779b97f4a7c15ULL;
}

static __always_inline bool take_if_sealed(__u64 key, volatile struct known_object* entry,
                                           struct known_object* found) {
    found->word = entry->word;
    found->print = entry->print;
    found->instructions = entry->instructions;
    return entry->key == seal(key, found);
}

// `era` is one of era_of_program, or 0 where none can be told.
static __always_inline bool recall(__u64 era, __u64 address, struct known_object* found) {
    __u64 key = mix(era, address);
    volatile struct known_object* bucket = era ? find_bucket(key) : NULL;
    return bucket && (take_if_sealed(key, bucket, found) || take_if_sealed(key, bucket + 1, found));
}

static __always_inline void store_entry(struct known_object* entry, __u64 sealed_key,
                                        const struct known_object* object) {
    store_for_later(&entry->key, sealed_key);
    store_for_later(&entry->word, object->word);
    store_for_later(&entry->print, object->print);
    store_for_later(&entry->instructions, object->instructions);
}

static __always_inline void keep(__u64 era, __u64 address, const struct known_object* object) {
    __u64 key = mix(era, address);
    struct known_object* bucket = era ? (struct known_object*)find_bucket(key) : NULL;
    if (bucket) {
        store_entry(bucket + 1, bucket->key, bucket);
        store_entry(bucket, seal(key, object), object);
    }
}
