#pragma once

#include "bpf/runtime/go/goroutine.h"

static __always_inline __u64 goroutine_register(struct pt_regs* registers) {
    return registers->regs[28];
}

// Go keeps a copy in thread-local storage only where C may take the register.
static __always_inline __u64 goroutine_of_thread(struct task_struct* task, __s32 thread_offset) {
    __u64 copy =
        thread_offset ? read_word(KERNEL_FIELD(task, THREAD_POINTER_FIELD) + thread_offset) : 0;
    return copy ? copy : goroutine_register(user_registers(task));
}

static __always_inline __u64 go_argument(struct pt_regs* registers, bool is_second) {
    return is_second ? registers->regs[1] : registers->regs[0];
}
