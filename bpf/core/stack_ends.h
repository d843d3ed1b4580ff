// Where a stack ends.
#pragma once

#include "bpf/core/own_stacks.h"

#define SURELY_SAME_STACK (64ULL << 10)

// For a stack that is not plainly the main one or a thread's. A global function, verified once.
__noinline __u64 find_other_stack_end(__u64 sp) {
    struct task_struct* task = bpf_get_current_task_btf();
    __u64 own_end = guess_own_stack_end(task, sp);
    if (own_end) {
        return own_end;
    }
    __u64 thread_end = thread_pointer_of(task);
    return KERNEL_FIELD(task, pid) != KERNEL_FIELD(task, tgid) &&
                   thread_end - sp < THREAD_STACK_REACH
               ? thread_end
               : 0;
}

// Where the stack that holds `sp` ends, or 0.
static __always_inline __u64 find_stack_end(struct task_struct* task, __u64 sp) {
    __u64 main_end = KERNEL_FIELD(task, mm, start_stack);
    if (main_end - sp < MAIN_STACK_REACH) {
        return main_end;
    }
    // A pthread's control block sits on top of its stack.
    __u64 thread_end = thread_pointer_of(task);
    return thread_end - sp < SURELY_SAME_STACK ? thread_end : find_other_stack_end(sp);
}

static long note_area_end(struct task_struct* task, struct vm_area_struct* area, __u64* end) {
    *end = KERNEL_FIELD(area, vm_end);
    return 0;
}

__noinline __u64 ask_for_stack_end(__u64 sp, __u64 end) {
    __u64 area_end = end;
    struct cpu_stats* cpu = this_cpu_stats();
    if (!cpu) {
        return end;
    }
    // The kernel answers once per interrupt, and both of a CPU's timers may fire in one.
    if (bpf_find_vma(bpf_get_current_task_btf(), sp, note_area_end, &area_end, 0) == 0) {
        cpu->asked_sp = sp;
        cpu->answered_end = area_end;
    } else if (cpu->asked_sp == sp) {
        area_end = cpu->answered_end;
    }
    if (area_end >= end) {
        return end;
    }
    return area_end - sp <= SURELY_SAME_STACK ? area_end : 0;
}

// A coroutine's stack often lies just below a thread's, and would pass for a very deep part of it.
// Asking the kernel costs microseconds, so it is only done before a large copy.
static __always_inline __u64 confirm_stack_end(__u64 sp, __u64 end, __u64 gap_bytes) {
    return end && end - sp - gap_bytes > SURELY_SAME_STACK ? ask_for_stack_end(sp, end) : end;
}
