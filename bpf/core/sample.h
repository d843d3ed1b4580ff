// Putting a sample together in this CPU's scratch space.
#pragma once

#include "bpf/core/maps.h"
#include "bpf/core/target_filter.h"

// The header and the words, in a form that the verifier can bound.
static __always_inline __u64 record_bytes(const struct sample* sample) {
    __u64 words = sample->word_count;
    __u64 capacity = config.word_capacity;
    barrier_var(words);
    if (words > capacity) {
        words = capacity;
    }
    return sizeof(struct sample_header) + words * sizeof(__u64);
}

static __always_inline void describe_task(struct sample_header* header, struct task_struct* task,
                                          __u32 pid, __u64 now_ns) {
    struct task_struct* leader = KERNEL_FIELD(task, group_leader);
    __u64 current = shared.control;
    *header = (struct sample_header){
        .time_ns = now_ns,
        .stack_id = GENERATION_OF(current),
        .start_time = KERNEL_FIELD(leader, start_time),
        .cgroup_id = KERNEL_FIELD(task, cgroups, dfl_cgrp, kn, id),
        .period = PERIOD_OF(current),
        .pid = pid,
        .tid = tid_of(task),
        .exec_id = KERNEL_FIELD(task, self_exec_id),
        .event = config.event,
        .flags = KERNEL_FIELD(task, flags) & PF_KTHREAD ? SAMPLE_KERNEL_THREAD : 0,
    };
#ifdef FOR_OLD_KERNELS
    bpf_probe_read_kernel(header->process_name, COMM_BYTES, leader->comm);
    bpf_probe_read_kernel(header->thread_name, COMM_BYTES, task->comm);
#else
    for (int i = 0; i < COMM_BYTES / 8; i++) {
        ((__u64*)header->process_name)[i] = ((__u64*)leader->comm)[i];
        ((__u64*)header->thread_name)[i] = ((__u64*)task->comm)[i];
    }
#endif
}

static __always_inline void begin_sample(struct sample* sample, struct task_struct* task, __u32 pid,
                                         __u64 now_ns) {
    sample->word_count = 0;
    describe_task(&sample->header, task, pid, now_ns);
}

static __always_inline void add_kernel_frames(void* context, struct sample* sample) {
    long bytes = bpf_get_stack(context, words_of(sample), MAX_KERNEL_FRAMES * sizeof(__u64), 0);
    if (bytes > 0) {
        sample->word_count = sample->header.kernel_frames = (__u64)bytes / sizeof(__u64);
    }
}

// The kernel goes by frame pointers, and so skips the caller of a function that has no frame yet.
// The link register follows the leaf, marked as an odd number, for the recorder to judge.
static __always_inline void add_interrupted_kernel_frames(void* context, struct sample* sample) {
    if (!HAS_LINK_REGISTER) {
        add_kernel_frames(context, sample);
        return;
    }
    __u64* words = words_of(sample);
    long bytes = bpf_get_stack(context, words + 1, (MAX_KERNEL_FRAMES - 1) * sizeof(__u64), 0);
    if (bytes > 0) {
        words[0] = words[1];
        words[1] = interrupted_link(context) | 1;
        sample->word_count = sample->header.kernel_frames = (__u64)bytes / sizeof(__u64) + 1;
    }
}

// Interrupts and softirqs have a stack for each CPU. A task's own ends with its user registers.
static __always_inline bool is_on_stack_of_task(__u64 sp, struct task_struct* task) {
    return sp >= (__u64)KERNEL_FIELD(task, stack) && sp <= address_of_user_registers(task);
}

// Inside exec the registers and the memory belong to different programs.
static __always_inline bool has_user_stack(struct task_struct* task) {
    return !(KERNEL_FIELD(task, flags) &
             (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING)) &&
           !is_in_execve(task);
}
