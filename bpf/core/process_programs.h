// The upkeep of `pids`, in the one object that is always loaded. Typed tracepoints would make
// libbpf read all of the kernel's type information, so these are raw ones.
#pragma once

#include "bpf/core/target_filter.h"
#include "bpf/core/timing.h"

#define EXITED_KEY(global_pid) ((__u32)(global_pid) | 1U << 31)

#define PROCESS_EVENTS_PER_TIMING 17

static __always_inline int timed(void (*handle)(__u64* arguments), __u64* arguments) {
    static __u64 runs;
    __u64 from_ns = start_timing(&runs, PROCESS_EVENTS_PER_TIMING);
    handle(arguments);
    stop_timing(from_ns, PROCESS_EVENTS_PER_TIMING);
    return 0;
}

static __always_inline void note_untracked_process(void) {
    struct cpu_stats* cpu = this_cpu_stats();
    if (cpu) {
        shared.has_untracked_processes = 1;
        cpu->untracked_processes++;
    }
}

static __always_inline void wake_recorder(void) {
    __u64 nothing = 0;
    bpf_ringbuf_output(&ring, &nothing, sizeof(nothing), BPF_RB_FORCE_WAKEUP);
}

static __always_inline void follow_fork(__u64* arguments) {
    struct task_struct* parent = bpf_get_current_task_btf();
    struct task_struct* child = (void*)arguments[1];
    struct target* known = find_target(parent, pid_of(parent));
    __u32 pid = known ? BPF_CORE_READ(child, tgid) : 0;
    if (!known || pid != BPF_CORE_READ(child, pid)) {
        return;
    }
    // The interpreter is where it was. Rules are not shared, as the two will map different things.
    struct target inherited = {.start_time = BPF_CORE_READ(child, start_time),
                               .exec_id = known->exec_id,
                               .has_jit = known->has_jit,
                               .program_slot = known->program_slot,
                               .first_stage = known->first_stage,
                               .interpreter_family = known->interpreter_family,
                               .own_stacks = known->own_stacks,
                               .interpreter = known->interpreter,
                               .labels = known->labels};
    pid = config.pid_namespace ? tid_in_our_namespace(child) : pid;
    if (!add_entry(pid, &inherited) && config.mode == TARGET_PIDS) {
        note_untracked_process();
    }
}

// The recorder keeps the files of a program open for longer than this after it has run.
#define FAMILIAR_PERIODS 4

// The upper half of a program's hash, over the period in which it last ran.
__u64 recent_programs[PROGRAM_SLOTS];

static __always_inline __u64 hash_file(__u64 hash, struct inode* file) {
    return mix(mix(hash, KERNEL_FIELD(file, i_ino)),
               (__u64)KERNEL_FIELD(file, i_generation) << 32 | KERNEL_FIELD(file, i_sb, s_dev));
}

// Another root may have other libraries.
static __always_inline __u64 hash_program(struct task_struct* task) {
    struct inode* file = KERNEL_FIELD(task, mm, exe_file, f_inode);
    return hash_file(hash_file(KERNEL_FIELD(file, i_size), file),
                     KERNEL_FIELD(task, fs, root.dentry, d_inode));
}

// Whether the recorder should see the start of this program at once. Of one that ran a moment ago
// it has the files open already.
static __always_inline bool note_program(__u64 program) {
    __u64* recent = &recent_programs[program % PROGRAM_SLOTS];
    __u64 now = program >> 32 << 32 | PERIOD_OF(shared.control);
    bool is_notable =
        now - *recent > FAMILIAR_PERIODS || shared.has_runtime[program % PROGRAM_SLOTS];
    *recent = now;
    return is_notable;
}

static __always_inline void follow_exec(__u64* arguments) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct target* target = find_target(task, pid_of(task));
    bool is_sampled = config.mode == TARGET_CGROUP
                          ? bpf_current_task_under_cgroup(&target_cgroup, 0) == 1
                          : target || config.mode == TARGET_ALL;
    __u64 program = is_sampled ? hash_program(task) : 0;
    if (target) {
        *target = (struct target){.start_time = target->start_time,
                                  .exec_id = KERNEL_FIELD(task, self_exec_id),
                                  .program_slot = program % PROGRAM_SLOTS};
    }
    if (!is_sampled) {
        return;
    }
    bool is_notable = note_program(program);
    if (is_notable) {
        add_atomically(&shared.notable_execs, 1);
    }
    if (shared.wake_on_exec >= (is_notable ? NOTABLE_EXEC : ANY_EXEC)) {
        shared.wake_on_exec = NO_EXEC;
        wake_recorder();
    }
}

// Loaded only inside a pid namespace, whose number for a process is gone by the time it is freed.
SEC("raw_tp/sched_process_exit")
int on_exit(__u64* arguments) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct target note = {.exited_pid = pid_of(task)};
    if (KERNEL_FIELD(task, pid) == KERNEL_FIELD(task, tgid) && find_target(task, note.exited_pid) &&
        !add_entry(EXITED_KEY(KERNEL_FIELD(task, tgid)), &note)) {
        remove_entry(note.exited_pid);
    }
    return 0;
}

// Not at exit: a process still uses the CPU after that, to tear down its memory.
static __always_inline void follow_free(__u64* arguments) {
    struct task_struct* task = (void*)arguments[0];
    __u32 pid = BPF_CORE_READ(task, pid);
    if (config.pid_namespace) {
        __u32 key = EXITED_KEY(pid);
        struct target* note = bpf_map_lookup_elem(&pids, &key);
        if (!note || pid != BPF_CORE_READ(task, tgid)) {
            return;
        }
        pid = note->exited_pid;
        remove_entry(key);
    }
    struct target* target = bpf_map_lookup_elem(&pids, &pid);
    if (target && BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid) &&
        (!target->start_time || target->start_time == BPF_CORE_READ(task, start_time))) {
        remove_entry(pid);
    }
}

SEC("raw_tp/sched_process_fork")
int on_fork(__u64* arguments) {
    return timed(follow_fork, arguments);
}

SEC("raw_tp/sched_process_exec")
int on_exec(__u64* arguments) {
    return timed(follow_exec, arguments);
}

SEC("raw_tp/sched_process_free")
int on_free(__u64* arguments) {
    return timed(follow_free, arguments);
}
