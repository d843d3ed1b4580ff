// Sizes and offsets. Valid as C and as C++.
#pragma once

#include <linux/types.h>

#include "bpf/arch/common/frame_shape.h"

#define PAGE_BYTES 4096ULL
// Leaf functions keep data, and after an epilogue saved registers, below the stack pointer.
#define RED_ZONE_BYTES 128
#define ADDRESS_MASK (~0ULL)

enum dwarf_register {
    DWARF_BP = 6,
    DWARF_SP = 7,
    DWARF_PC = 16,
    DWARF_RETURN = 16,
    DWARF_REGISTERS
};

// As the kernel saves them, by their DWARF numbers.
#define SAVED_REGISTERS \
    { 15, 14, 13, 12, DWARF_BP, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5 }
// The run among them that calls preserve.
#define FIRST_PRESERVED_REGISTER 0
#define PRESERVED_REGISTERS 6

#define UCONTEXT_BP 120
#define UCONTEXT_SP 160
#define UCONTEXT_PC 168
#define UCONTEXT_RETURN UCONTEXT_PC

// From the thread pointer: the tables of values by pthread key, and of thread-local blocks.
#define GLIBC_FIRST_KEYS 1296
#define GLIBC_NEXT_KEYS 1304
#define MUSL_KEYS 128
#define THREAD_LOCAL_BLOCKS 8
#define THREAD_LOCAL_PLACES 1
// The list that glibc tells the kernel of, and a copy of the thread pointer.
#define GLIBC_ROBUST_LIST 736
#define GLIBC_SELF_POINTER 16
#define GLIBC_SELF_POINTER_LEADS_TO 0
// musl's table of thread-local blocks, and its ring of threads.
#define MUSL_BLOCKS 8
#define MUSL_NEXT_THREAD 24
#define MUSL_THREAD_ID 48

// A call pushes its return address, and the frame pointer is among the next few words.
#define SHAPE_MOST_WORDS 15ULL

static inline __attribute__((always_inline)) struct frame_shape unpack_frame_shape(__u32 bits) {
    struct frame_shape shape = {(bits >> 4) * sizeof(__u64),
                                (bits & SHAPE_MOST_WORDS) * sizeof(__u64), sizeof(__u64)};
    return shape;
}

static inline __u64 pack_frame_shape(struct frame_shape shape) {
    return shape.bytes / sizeof(__u64) << 4 | shape.bp_distance / sizeof(__u64);
}
