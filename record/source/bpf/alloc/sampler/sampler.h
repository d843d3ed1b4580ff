// The preloaded sampler. It passes every call on to the allocator that comes after it, and runs a
// probe's site for the few that it samples. It makes no system call and takes no lock, and one
// build serves every C library.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/event/alloc/sampler_wire.h"

#define EXPORTED __attribute__((visibility("default")))
#define UNLIKELY(condition) __builtin_expect(condition, 0)

#pragma GCC visibility push(hidden)

// A call of so many bytes or more is sampled. 0 until the thread's first.
extern _Thread_local uint64_t bytes_to_sample __attribute__((tls_model("initial-exec")));

static inline bool is_due(size_t size) {
    if (UNLIKELY(size >= bytes_to_sample)) {
        return true;
    }
    bytes_to_sample -= size;
    return false;
}

// After a call that was due, also where that failed and `address` is null.
void sample(enum sampler_news news, void* address, size_t size);

// Evaluates a call of the next allocator that may itself call our malloc, as musl's calloc does.
// That is no allocation of its own.
#define UNCOUNTED(call)                             \
    ({                                              \
        const uint64_t due_after = bytes_to_sample; \
        bytes_to_sample = UINT64_MAX;               \
        const __auto_type result = (call);          \
        bytes_to_sample = due_after;                \
        result;                                     \
    })

static inline void* counted(void* block, size_t size) {
    if (is_due(size)) {
        sample(NEWS_OF_BLOCK, block, size);
    }
    return block;
}

void tell(enum sampler_news news, const void* address, size_t size);
// Whether any mapping was ever sampled.
extern bool has_mappings;

// The sampled blocks. A bucket's mask has a bit for each of its slots that is taken.
#define BUCKET_BITS 14
extern uint16_t taken_slots[1 << BUCKET_BITS];

static inline size_t bucket_of(const void* block) {
    return (uintptr_t)block * 0x9e3779b97f4a7c15U >> (64 - BUCKET_BITS);
}

static inline bool may_be_sampled(const void* block) {
    return __atomic_load_n(&taken_slots[bucket_of(block)], __ATOMIC_RELAXED) != 0;
}

// Before a block is freed. True where it was sampled.
bool release(const void* block);

// The next definition of a name, or null.
void* find_next(const char* name);
// Whether this is code of the library that has the next malloc.
bool is_in_allocator(const void* code);

#pragma GCC visibility pop
