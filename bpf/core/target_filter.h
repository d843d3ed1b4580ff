// Which processes are sampled.
#pragma once

#include "bpf/core/maps.h"

#define MAX_NAMESPACE_DEPTH 32
#define MAX_ANCESTORS 8

// A global function, so that the verifier checks its loop once. 0 where the recorder cannot see it.
__noinline __u32 number_in_our_namespace(__u64 pid_address) {
    struct pid* pid = (struct pid*)pid_address;
    __u32 deepest = BPF_CORE_READ(pid, level);
    __u64 numbers = pid_address + bpf_core_field_offset(struct pid, numbers);
    for (__u32 level = 1; level <= MAX_NAMESPACE_DEPTH && level <= deepest; level++) {
        struct upid* number = (void*)(numbers + (__u64)level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == config.pid_namespace) {
            return BPF_CORE_READ(number, nr);
        }
    }
    return 0;
}

static __always_inline __u32 tid_in_our_namespace(struct task_struct* task) {
    return number_in_our_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 tid_of(struct task_struct* task) {
    return config.pid_namespace ? tid_in_our_namespace(task) : KERNEL_FIELD(task, pid);
}

static __always_inline __u32 pid_of(struct task_struct* task) {
    return config.pid_namespace ? tid_of(KERNEL_FIELD(task, group_leader))
                                : KERNEL_FIELD(task, tgid);
}

// A dead process's entry outlives its pid for a moment, so the start time must match too.
static __always_inline struct target* find_target(struct task_struct* task, __u32 pid) {
    struct target* target = bpf_map_lookup_elem(&pids, &pid);
    if (!target) {
        return NULL;
    }
    __u64 start_time = KERNEL_FIELD(task, group_leader, start_time);
    if (!target->start_time) {
        target->start_time = start_time;
    }
    return target->start_time == start_time ? target : NULL;
}

static __always_inline bool add_entry(__u32 key, const struct target* target) {
    if (bpf_map_update_elem(&pids, &key, target, BPF_NOEXIST) != 0) {
        return bpf_map_update_elem(&pids, &key, target, BPF_EXIST) == 0;
    }
    add_atomically(&shared.pids_in_use, 1);
    if (shared.pids_in_use > shared.pids_peak) {
        shared.pids_peak = shared.pids_in_use;
    }
    return true;
}

static __always_inline void remove_entry(__u32 key) {
    if (bpf_map_delete_elem(&pids, &key) == 0) {
        add_atomically(&shared.pids_in_use, -1);
    }
}

static __always_inline struct target* adopt(struct task_struct* task, __u32 pid) {
    // Not on the stack, of which a whole chain of calls has 512 bytes.
    static const struct target fresh;
    return add_entry(pid, &fresh) ? find_target(task, pid) : NULL;
}

static __always_inline bool descends_from_target(struct task_struct* task) {
    for (int i = 0; i < MAX_ANCESTORS; i++) {
        if (KERNEL_FIELD(task, group_leader, start_time) < config.started_ns) {
            return false;
        }
        task = KERNEL_FIELD(task, real_parent);
        if (find_target(task, pid_of(task))) {
            return true;
        }
    }
    return false;
}

enum verdict { IGNORE, SAMPLE, SAMPLE_NEWCOMER, NO_ROOM, INVISIBLE };

// Whether the current task is sampled. `*found` may stay null: -a and --cgroup need no entry.
static __always_inline enum verdict judge(struct task_struct* task, __u32 pid,
                                          struct target** found) {
    if (!KERNEL_FIELD(task, pid)) {
        return IGNORE;
    }
    if (config.mode == TARGET_CGROUP && bpf_current_task_under_cgroup(&target_cgroup, 0) != 1) {
        return IGNORE;
    }
    if (!pid) {
        return config.mode == TARGET_PIDS ? IGNORE : INVISIBLE;
    }
    struct target* target = find_target(task, pid);
    if (target) {
        *found = target;
        return target->wait_for_exec && (KERNEL_FIELD(task, flags) & PF_FORKNOEXEC) ? IGNORE
                                                                                    : SAMPLE;
    }
    if (config.mode == TARGET_PIDS &&
        !(shared.has_untracked_processes && descends_from_target(task))) {
        return IGNORE;
    }
    if (KERNEL_FIELD(task, flags) & (PF_EXITING | PF_KTHREAD)) {
        return SAMPLE;
    }
#ifdef FOR_OLD_KERNELS
    // Linux 5.10 would wait forever for a bucket's lock that the interrupted program holds.
    if (config.runs_in_nmi) {
        return SAMPLE;
    }
#endif
    *found = adopt(task, pid);
    if (*found) {
        return SAMPLE_NEWCOMER;
    }
    return config.mode == TARGET_PIDS ? NO_ROOM : SAMPLE;
}

static __always_inline bool is_same_program(const struct target* target, struct task_struct* task) {
    return target->exec_id == (__u32)KERNEL_FIELD(task, self_exec_id) ||
           target->exec_id == ANY_EXEC_ID;
}
