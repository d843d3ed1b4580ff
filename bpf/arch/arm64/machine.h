// Sizes and offsets. Valid as C and as C++.
#pragma once

#include <linux/types.h>

#include "bpf/arch/common/frame_shape.h"

// The smallest that a kernel may be built for.
#define PAGE_BYTES 4096ULL
// The ABI has none, but a runtime may keep the frame pointer just below its frames.
#define RED_ZONE_BYTES 16
// A return address may have a signature above these bits.
#define ADDRESS_MASK ((1ULL << 48) - 1)

enum dwarf_register {
    DWARF_BP = 29,
    DWARF_RETURN = 30,
    DWARF_SP = 31,
    DWARF_PC = 32,
    DWARF_REGISTERS
};

// As the kernel saves them, by their DWARF numbers.
#define SAVED_REGISTERS                                                                           \
    {                                                                                             \
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, \
            25, 26, 27, 28, DWARF_BP                                                              \
    }
// The run among them that calls preserve.
#define FIRST_PRESERVED_REGISTER 19
#define PRESERVED_REGISTERS 10

// From the start of a signal's frame, where its handler's return leaves the stack pointer.
#define UCONTEXT_BP 544
#define UCONTEXT_RETURN 552
#define UCONTEXT_SP 560
#define UCONTEXT_PC 568

// A thread goes by the address of its control block, as in pthread_self. The CPU's own thread
// pointer lies past the end of that, whose size differs between releases.
//
// From there: the tables of values by pthread key.
#define GLIBC_FIRST_KEYS 784
#define GLIBC_NEXT_KEYS 792
#define MUSL_KEYS 112
// The first of the places where the table of thread-local blocks may be, and how many there are.
#define THREAD_LOCAL_BLOCKS 1792
#define THREAD_LOCAL_PLACES 12
// The list that glibc tells the kernel of, and a pointer from the control block into itself.
#define GLIBC_ROBUST_LIST 224
#define GLIBC_SELF_POINTER 784
#define GLIBC_SELF_POINTER_LEADS_TO 272
// musl's table of thread-local blocks, and its ring of threads.
#define MUSL_BLOCKS 192
#define MUSL_NEXT_THREAD 16
#define MUSL_THREAD_ID 32

// The return address lies near the bottom of gcc's frames, and near the top of clang's. If the
// frame pointer is saved at all, it lies just below. The stack moves in steps of 16 bytes.
enum { SHAPE_SAVES_BP = 1, SHAPE_FROM_BOTTOM = 2 };
#define SHAPE_MOST_WORDS 63ULL

static inline __attribute__((always_inline)) struct frame_shape unpack_frame_shape(__u32 bits) {
    struct frame_shape shape;
    __u64 distance = (bits >> 2 & SHAPE_MOST_WORDS) * sizeof(__u64);
    shape.bytes = (__u64)(bits >> 8) * 16;
    shape.pc_distance = bits & SHAPE_FROM_BOTTOM ? shape.bytes - distance : distance;
    shape.bp_distance = (bits & SHAPE_SAVES_BP) * (shape.pc_distance + sizeof(__u64));
    return shape;
}

static inline __u64 pack_frame_shape(struct frame_shape shape) {
    __u64 words = shape.pc_distance / sizeof(__u64);
    __u64 side = words > SHAPE_MOST_WORDS ? SHAPE_FROM_BOTTOM : 0;
    words = side ? shape.bytes / sizeof(__u64) - words : words;
    return shape.bytes / 16 << 8 | words << 2 | side | (shape.bp_distance ? SHAPE_SAVES_BP : 0);
}
