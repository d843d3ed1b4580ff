// What both halves know of Go's runtime. Valid as C and as C++.
#pragma once

#include <linux/types.h>

// How a thread finds its goroutines. All zero for a process that is not Go.
struct go_layout {
    // From the thread pointer to the current `g`; 0 where only a register has that.
    __s32 thread_offset;
    // In the runtime's `m`, of the goroutine that it is running.
    __u32 running_offset;
    // In `m`, of the stack pointer of whoever is calling the vDSO; 0 where it is not known.
    __u32 vdso_offset;
    // Whether C may call into it.
    __u16 has_cgo;
    // In `g`, of its saved link register; 0 where the CPU has none.
    __u16 link_offset;
};

// Added to the offset of a goroutine's labels from Go 1.24 on, where they are a list and no map.
#define LABELS_ARE_LISTED (1ULL << 32)

// The goroutine that a thread is running, as the runtime words of its copy. All zero where it is
// not known.
enum goroutine_word {
    // Where it last left its own stack.
    GOROUTINE_SP,
    GOROUTINE_PC,
    GOROUTINE_STACK_END,
    GOROUTINE_LINK,
};
// As its stack's end: the thread is between two goroutines.
#define NO_GOROUTINE 1

// How a function that has changed stacks finds its frame.
enum go_detour {
    DETOUR_BY_GOROUTINE = 1,  // at the goroutine's saved sp
    DETOUR_BY_DEPTH,  // at a depth in the goroutine's stack; both are kept on the system stack
    DETOUR_TO_GROW,   // it has none: its caller is at the goroutine's saved pc and sp
};
