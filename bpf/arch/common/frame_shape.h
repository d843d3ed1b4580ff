// Where a frame keeps its caller's registers. Valid as C and as C++.
#pragma once

#include <linux/types.h>

// Each CPU packs this into the bits of a rule in its own way. One that does not fit comes out as
// another.
struct frame_shape {
    // From the stack pointer or the frame pointer up to the CFA.
    __u64 bytes;
    // Below the CFA. 0 for a value that is still in its register.
    __u64 bp_distance;
    __u64 pc_distance;
};
