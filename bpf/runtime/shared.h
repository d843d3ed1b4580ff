// What the interpreter walkers and the recorder both read. Valid as C and as C++.
#pragma once

#include <linux/types.h>

#define WORDS_PER_INTERPRETER_FRAME 2

// Where a process's interpreter keeps its state. All zero for a process that has none.
struct interpreter {
    __u64 runtime;
};

// A walk of interpreter frames in progress.
struct interpreter_walk {
    __u64 frame;
};
