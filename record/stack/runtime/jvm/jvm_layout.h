// What both halves know of virtual threads and of monitors. Valid as C and as C++.
//
// A sample of a virtual thread brings these pieces of memory along: the start of its
// ContinuationEntry, and for each StackChunk, innermost first, its head and then its frames.
#pragma once

#include "record/stack/runtime/frame_words.h"

enum reference_kind {
    // An index from `heap_base`, in steps of 1 << `reference_shift`.
    REFERENCE_NARROW,
    REFERENCE_WIDE,
    // The generational ZGC's: an address over some flags, the highest of which tells how far over.
    REFERENCE_COLOURED,
};

struct jvm_layout {
    __u64 heap_base;
    // In a JavaThread. The size of its stack follows the end.
    __u16 thread_stack_end;
    // 0 until the process has shown a virtual thread.
    __u16 thread_entry;
    // Of the monitor that it is waiting to enter; 0 where that is not wanted.
    __u16 thread_monitor;
    // In a Continuation.
    __u8 tail;
    // In a StackChunk, whose stack follows its head. The places in that count in words.
    __u8 chunk_parent;
    __u8 chunk_size;
    __u8 chunk_sp;
    __u8 chunk_head_bytes;
    __u8 reference_kind;
    __u8 reference_shift;
};

// In a ContinuationEntry, its Continuation follows its parent, which a virtual thread's lacks. Some
// versions have a word before both.
#define ENTRY_CONTINUATION 8
#define ENTRY_BYTES 24
// The return address and the frame pointer of a chunk's innermost frame lie below its sp.
#define WORDS_BELOW_CHUNK_SP 2
#define MOST_CHUNKS 16

SHARED_FUNCTION __u64 address_of_reference(const struct jvm_layout* layout, __u64 word) {
    if (layout->reference_kind == REFERENCE_NARROW) {
        return (__u32)word ? layout->heap_base + ((__u64)(__u32)word << layout->reference_shift)
                           : 0;
    }
    if (layout->reference_kind == REFERENCE_WIDE) {
        return word;
    }
    return word >> (word & 0x1000 ? 13 : word & 0x2000 ? 14 : word & 0x4000 ? 15 : 16);
}
