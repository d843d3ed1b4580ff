// Finding the goroutine that a thread is running.
#pragma once

#include "bpf/core/maps.h"
#include "record/stack/runtime/go/go_layout.h"

// Each CPU has a folder here that defines these. Where Go code keeps its `g`:
static __u64 goroutine_register(struct pt_regs* registers);
// And the thread's `g` whatever code it runs, with the layout's `thread_offset`.
static __u64 goroutine_of_thread(struct task_struct* task, __s32 thread_offset);

static __always_inline const struct go_layout* go_of(const struct sample* sample) {
    return (const void*)&sample->own_stacks;
}

// How the runtime's `g` opens, from Go 1.9 on. A thread's system stack has one too, to which the
// first word of the runtime's `m` points.
struct goroutine {
    __u64 stack_start;
    __u64 stack_end;
    __u64 unused[4];
    __u64 machine;
    __u64 saved_sp;
    __u64 saved_pc;
    __u64 unused_saved[2];
    // Go 1.25 dropped the first of these.
    __u64 saved_link[2];
};

enum goroutine_search {
    GOROUTINE_UNREADABLE,
    GOROUTINE_NONE,
    // To call the vDSO, Go switches stacks but not goroutines, and saves no stack pointer.
    GOROUTINE_CURRENT,
    GOROUTINE_LEFT,
};

static __always_inline bool is_found(enum goroutine_search search) {
    return search >= GOROUTINE_CURRENT;
}

// The BPF stack is short, so it borrows the walk's window.
static __always_inline struct goroutine* found_goroutine(struct sample* sample) {
    return (void*)sample->window;
}

static __always_inline bool is_on_stack_of(const struct goroutine* goroutine, __u64 address) {
    return address - goroutine->stack_start < goroutine->stack_end - goroutine->stack_start;
}

// 0 for the moment in which a growing stack has its new bounds and its old stack pointer.
static __always_inline __u64 saved_sp_of(const struct goroutine* goroutine) {
    return is_on_stack_of(goroutine, goroutine->saved_sp) ? goroutine->saved_sp : 0;
}

static __always_inline __u64 saved_link_of(const struct goroutine* goroutine,
                                           const struct go_layout* go) {
    if (!HAS_LINK_REGISTER) {
        return 0;
    }
    bool is_first = go->link_offset == __builtin_offsetof(struct goroutine, saved_link);
    return is_first ? goroutine->saved_link[0] : goroutine->saved_link[1];
}

// Without offsets it tries the register. Verified once.
__noinline int find_goroutine(__s32 thread_offset, __u32 running_offset) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return GOROUTINE_UNREADABLE;
    }
    struct task_struct* task = bpf_get_current_task_btf();
    struct goroutine* goroutine = found_goroutine(sample);
    __u64 current = running_offset ? goroutine_of_thread(task, thread_offset)
                                   : goroutine_register(user_registers(task));
    if (!current || !read_user(goroutine, sizeof(*goroutine), current)) {
        return GOROUTINE_UNREADABLE;
    }
    __u64 machine = goroutine->machine;
    __u64 running = 0;
    if (!read_user(&running, sizeof(running), machine + running_offset)) {
        return GOROUTINE_UNREADABLE;
    }
    if (!running_offset) {
        // What was read is then the `g` of the system stack.
        return running != current ? GOROUTINE_CURRENT : GOROUTINE_UNREADABLE;
    }
    if (running == current || !running) {
        return running ? GOROUTINE_CURRENT : GOROUTINE_NONE;
    }
    return read_user(goroutine, sizeof(*goroutine), running) && goroutine->machine == machine
               ? GOROUTINE_LEFT
               : GOROUTINE_UNREADABLE;
}
