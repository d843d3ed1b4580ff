// The few kernel fields that we read. CO-RE finds their offsets when the programs load.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/arch/chosen_arch.h"

#define PF_IDLE 0x2
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_FORKNOEXEC 0x40
#define PF_USER_WORKER 0x4000
#define PF_KTHREAD 0x200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace* ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct super_block {
    __u32 s_dev;
};

struct inode {
    struct super_block* i_sb;
    unsigned long i_ino;
    long long i_size;
    __u32 i_generation;
};

struct file {
    struct inode* f_inode;
};

struct dentry {
    struct inode* d_inode;
};

struct path {
    struct dentry* dentry;
};

struct fs_struct {
    struct path root;
};

struct rb_node {
    struct rb_node* rb_right;
    struct rb_node* rb_left;
};

struct rb_root {
    struct rb_node* rb_node;
};

struct mm_struct {
    // Until Linux 6.1, as is `vm_rb`.
    struct rb_root mm_rb;
    unsigned long start_stack;
    struct file* exe_file;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    struct rb_node vm_rb;
    struct file* vm_file;
    unsigned long vm_flags;
};

struct kernfs_node {
    __u64 id;
};

struct cgroup {
    struct kernfs_node* kn;
};

struct css_set {
    struct cgroup* dfl_cgrp;
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct task_struct {
    unsigned int __state;  // NOLINT(bugprone-reserved-identifier): the kernel's name
    void* stack;
    unsigned int flags;
    unsigned int in_execve : 1;
    int pid;
    int tgid;
    struct sched_entity se;
    struct mm_struct* mm;
    struct fs_struct* fs;
    struct task_struct* real_parent;
    struct task_struct* group_leader;
    struct pid* thread_pid;
    struct css_set* cgroups;
    __u64 start_time;
    __u64 self_exec_id;
    char comm[16];
    void* vfork_done;
    void* robust_list;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    struct thread_struct thread;
};

// Until Linux 5.14.
struct task_struct___old {  // NOLINT(bugprone-reserved-identifier): CO-RE ignores the suffix
    long state;
};

struct bpf_iter_meta {
    struct seq_file* seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta* meta;
    struct task_struct* task;
};

#pragma clang attribute pop

// KERNEL_FIELD(task, mm, start_stack) is task->mm->start_stack. An old kernel lets a program follow
// its pointers only through a helper.
#ifdef FOR_OLD_KERNELS
#define KERNEL_FIELD BPF_CORE_READ
#define KERNEL_BITFIELD BPF_CORE_READ_BITFIELD_PROBED
#else
#define KERNEL_FIELD(...) FOLLOW_BY_COUNT(__VA_ARGS__, 4, 3, 2, 1)(__VA_ARGS__)
#define FOLLOW_BY_COUNT(start, a, b, c, d, count, ...) FOLLOW_##count
#define FOLLOW_1(start, a) (start)->a
#define FOLLOW_2(start, a, b) (start)->a->b
#define FOLLOW_3(start, a, b, c) (start)->a->b->c
#define FOLLOW_4(start, a, b, c, d) (start)->a->b->c->d
#define KERNEL_BITFIELD BPF_CORE_READ_BITFIELD
#endif

static __always_inline bool is_in_execve(struct task_struct* task) {
    return KERNEL_BITFIELD(task, in_execve);
}

static __always_inline __u32 state_of(struct task_struct* task) {
    return bpf_core_field_exists(task->__state)
               ? KERNEL_FIELD(task, __state)
               : KERNEL_FIELD((struct task_struct___old*)task, state);
}

// old_tasks.h has the others.
#ifndef FOR_OLD_KERNELS
static __always_inline struct pt_regs* user_registers(struct task_struct* task) {
    return (struct pt_regs*)bpf_task_pt_regs(task);
}

static __always_inline struct pt_regs* user_registers_of_other(struct task_struct* task) {
    return user_registers(task);
}

static __always_inline __u64 address_of_user_registers(struct task_struct* task) {
    return (__u64)user_registers(task);
}
#endif

// As pthread_self gives it. The list is read by a helper, which makes a plain number of it.
static __always_inline __u64 thread_pointer_of(struct task_struct* task) {
    return control_block_at(KERNEL_FIELD(task, THREAD_POINTER_FIELD),
                            (__u64)BPF_CORE_READ(task, robust_list));
}
