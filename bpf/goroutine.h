// Go runs C, the vDSO and parts of its runtime on the thread's system stack. A copy of that alone
// would end at the switch, so the stack of the goroutine that made it goes along.
#pragma once

#include "bpf/runtime/reading.h"
#include "bpf/sample.h"

// How the runtime's `g` opens, from Go 1.9 on.
struct goroutine {
    __u64 stack_start;
    __u64 stack_end;
    __u64 unused[4];
    __u64 machine;
    __u64 saved_sp;
};

// Widens the copy to hold [start, end) too. The whole pages in between become its gap.
static __always_inline void add_to_copy(struct stack_copy* copy, __u64 start, __u64 end) {
    __u64 own_start = copy->address;
    __u64 own_end = own_start + copy->bytes;
    bool is_below = start < own_start;
    __u64 gap_start = ((is_below ? end : own_end) + PAGE_BYTES - 1) & -PAGE_BYTES;
    __u64 gap_end = (is_below ? own_start : start) & -PAGE_BYTES;
    __u64 gap_bytes = gap_end > gap_start ? gap_end - gap_start : 0;
    __u64 first = is_below ? start : own_start;
    __u64 bytes = (end > own_end ? end : own_end) - first - gap_bytes;
    if (bytes <= config.copy_limit_bytes) {
        copy->address = first;
        copy->bytes = bytes;
        copy->gap_address = gap_start;
        copy->gap_bytes = gap_bytes;
    }
}

// Adds nothing where the thread is on its goroutine's stack, or has none. Verified once.
__noinline int add_goroutine_stack(__s32 thread_offset, __u32 running_offset) {
    struct sample* sample = this_cpu_sample();
    if (!sample || sample->copy.gap_bytes) {
        return 0;
    }
    // The walk is over, and the BPF stack is short.
    struct goroutine* goroutine = (void*)sample->window;
    __u64 current = read_word(bpf_get_current_task_btf()->thread.fsbase + thread_offset);
    if (!current || !read_user(goroutine, sizeof(*goroutine), current)) {
        return 0;
    }
    // The runtime's `m` opens with the `g` of the system stack.
    __u64 machine = goroutine->machine;
    __u64 running = read_word(machine + running_offset);
    // To call the vDSO, Go switches stacks but not goroutines, and saves no stack pointer.
    bool has_switched = current != running;
    if (has_switched &&
        (!running || read_word(machine) != current ||
         !read_user(goroutine, sizeof(*goroutine), running) || goroutine->machine != machine)) {
        return 0;
    }
    __u64 sp = sample->copy.registers[DWARF_SP];
    __u64 size = goroutine->stack_end - goroutine->stack_start;
    __u64 start = has_switched ? goroutine->saved_sp : goroutine->stack_start;
    if (sp - goroutine->stack_start < size || start - goroutine->stack_start >= size) {
        return 0;
    }
    __u64 bytes = goroutine->stack_end - start;
    add_to_copy(&sample->copy, start,
                start + (bytes < BLIND_COPY_BYTES ? bytes : BLIND_COPY_BYTES));
    sample->copy.goroutine_sp = has_switched ? start : 0;
    return 0;
}
