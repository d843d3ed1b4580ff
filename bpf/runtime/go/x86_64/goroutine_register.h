#pragma once

#include "bpf/runtime/go/goroutine.h"

static __always_inline __u64 goroutine_register(struct pt_regs* registers) {
    return registers->r14;
}

static __always_inline __u64 goroutine_of_thread(struct task_struct* task, __s32 thread_offset) {
    return read_word(thread_pointer_of(task) + thread_offset);
}

static __always_inline __u64 go_argument(struct pt_regs* registers, bool is_second) {
    return is_second ? registers->bx : registers->ax;
}
