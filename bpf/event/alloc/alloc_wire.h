// What the two halves of this event both read. Valid as C and as C++.
#pragma once

#include "bpf/core/core_wire.h"

// What a probe is on, as HeapCall of record/model/heap_prober.h explains.
#define FOR_EACH_HEAP_CALL(X) \
    X(RETURN)                 \
    X(RETURN_OF_ARGUMENT)     \
    X(FREE)                   \
    X(MUNMAP)                 \
    X(MMAP)                   \
    X(MREMAP)                 \
    X(REALLOC)                \
    X(REALLOCARRAY)           \
    X(MALLOC)                 \
    X(CALLOC)                 \
    X(MEMALIGN)               \
    X(POSIX_MEMALIGN)         \
    X(SAMPLER) X(COLLECTED_SAMPLE) X(COLLECTED_FREE) X(END_OF_MARKING) X(END_OF_SWEEPING)
#define HEAP_CALL_NAME(name) CALL_##name,
enum heap_call { FOR_EACH_HEAP_CALL(HEAP_CALL_NAME) HEAP_CALLS };

// Which probes tell of a process's allocator.
enum probe_stage {
    // That on the sampler, as for a process that is not in `probed`.
    STAGE_SAMPLER,
    STAGE_FOLLOWING,
    // Only those on the entries of the functions that allocate.
    STAGE_ENTRIES,
    STAGE_PAUSED,
};

// A value of `probed`.
struct probed_process {
    __u64 hits[HEAP_CALLS];
    // From the probe on a collector's samples to the variable with their interval, or 0.
    __s64 interval_distance;
    // New with each stage, so that a call which an earlier one saw is not taken to be going on.
    __u32 epoch;
    __u8 stage;
    // What it maps is that heap, which would count twice.
    __u8 has_collected_heap;
};

enum heap_loss {
    HEAP_RING_FULL,
    HEAP_NO_SCRATCH,
    HEAP_RETURN_UNSEEN,
    HEAP_BLOCKS_FULL,
    HEAP_SAMPLER_FULL,
    HEAP_RESIZE_FAILED,
    // These two are made up for, and are no loss of samples.
    HEAP_UNTOLD_FREE,
    HEAP_UNTOLD_UNMAPPING,
    HEAP_LOSSES
};

// One per CPU, mapped by the recorder.
struct heap_stats {
    // Set by the recorder: the mean bytes between samples; 0 while none is wanted on this CPU.
    __u64 interval;
    __u64 lost[HEAP_LOSSES];
    // Only on an old kernel, from a probe's own program to the one that all share.
    __u64 call;
} __attribute__((aligned(64)));

struct block_key {
    __u64 life;
    __u64 address;
};

static inline __attribute__((always_inline)) __u64 life_of(__u32 pid, __u64 start_time,
                                                           __u32 exec_id) {
    return mix(start_time, (__u64)pid << 32 | exec_id);
}

enum heap_note_kind {
    // Each of these four comes just before its thread's next sample.
    NOTE_UNFOLLOWED,
    NOTE_BLOCK,
    NOTE_COLLECTED_BLOCK,
    NOTE_MAPPING,

    NOTE_FREE,
    NOTE_UNMAPPING,
    NOTE_END_OF_MARKING,
    NOTE_END_OF_SWEEPING,
};

// Where `stages` has the program that all probes share. No interpreter has that place.
#define FIRST_STAGE (MOST_STAGES - 1)

// It follows the header of a RECORD_OWN.
struct heap_note {
    struct block_key block;
    __u64 size;
    // Of the sampler that passed it on, or 0 where every call was seen; and of all sampling.
    __u64 first_interval;
    __u64 interval;
    __u64 kind;
    // Where a collector counts it.
    __u64 record;
};

// The share of what the first sampler passes on that is kept, over `interval`.
static inline __attribute__((always_inline)) __u64 kept_part(__u64 size, __u64 first_interval) {
    return size > first_interval ? size : first_interval;
}
