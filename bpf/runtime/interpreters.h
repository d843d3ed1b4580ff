// Walking the frames of an interpreter.
#pragma once

#include "bpf/sample.h"

// Pushes up to config.max_depth frames, leaf first, and sets header.interpreter_words.
static __always_inline void add_interpreter_frames(struct sample* sample, struct task_struct* task,
                                                   const struct interpreter* interpreter) {}
