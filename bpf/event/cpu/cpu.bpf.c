// Timer ticks. This object is always loaded, so it also owns the maps that all objects share.

#include "bpf/core/name_filter.h"
#include "bpf/core/process_programs.h"
#include "bpf/core/stages.h"
#include "bpf/stepping_runtimes.h"

#define TICKS_PER_TIMING 7

// Under -a the timers also fire on an idle CPU, which may be serving an interrupt.
static __always_inline enum verdict judge_tick(void* context, struct task_struct* task, __u32 pid,
                                               struct target** found) {
    if (config.mode != TARGET_ALL || !(KERNEL_FIELD(task, flags) & PF_IDLE)) {
        return judge(task, pid, found);
    }
    if (is_on_stack_of_task(interrupted_sp(context), task)) {
        return IGNORE;
    }
    return config.pid_namespace ? INVISIBLE : SAMPLE;
}

// True where the sample is ready for the last stage.
static __always_inline bool begin_tick(void* context, struct sample* sample,
                                       struct cpu_stats* cpu) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct target* target = NULL;
    __u32 pid = pid_of(task);
    enum verdict verdict = judge_tick(context, task, pid, &target);
    if (verdict == IGNORE) {
        return false;
    }
    enter_period(cpu);
    __u32 extra_weight = *(volatile __u64*)&cpu->extra_weight;
    __u64 weight = 1 + extra_weight;
    cpu->taken += weight;
    if (verdict == NO_ROOM) {
        cpu->lost[LOST_PIDS_FULL] += weight;
    } else if (verdict == INVISIBLE) {
        cpu->lost[LOST_OTHER_NAMESPACE] += weight;
    } else {
        begin_sample(sample, task, pid, bpf_ktime_get_ns());
        sample->header.extra_weight = extra_weight;
        sample->header.cpu_plus_one = bpf_get_smp_processor_id() + 1;
        sample->header.flags |= verdict == SAMPLE_NEWCOMER ? SAMPLE_URGENT : 0;
        if (interrupted_kernel(context)) {
            add_interrupted_kernel_frames(context, sample);
        }
        if (has_user_stack(task)) {
            if (begin_user_stack(sample, task, target)) {
                cpu->is_in_walker = true;
                go_to_next_stage(context, sample);
            }
            return true;
        }
        sample->header.ending = WALK_NO_USER_STACK;
        sample->header.type = RECORD_WALKED;
        cpu->lost[LOST_RING_FULL] += send(sample, cpu, record_bytes(sample)) ? 0 : weight;
    }
    leave_period(cpu);
    return false;
}

// It is its own last stage, which spares a native sample the cache misses of a tail call.
SEC("perf_event")
int on_tick(void* context) {
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    if (!cpu || !sample) {
        return 0;
    }
    if (!cpu->is_in_walker) {
        cpu->timed_from_ns = start_timing(&cpu->runs, TICKS_PER_TIMING);
    }
    if (cpu->is_in_walker || begin_tick(context, sample, cpu)) {
        cpu->is_in_walker = false;
        if (!deliver(sample, cpu)) {
            cpu->lost[LOST_RING_FULL] += 1 + sample->header.extra_weight;
        }
        leave_period(cpu);
    }
    stop_timing(cpu->timed_from_ns, TICKS_PER_TIMING);
    return 0;
}

#ifdef FOR_OLD_KERNELS
// Attached for a moment before sampling begins. The size of a kernel stack depends on how the
// kernel was built, and this tracepoint is given the user registers at its top.
SEC("raw_tp/sys_enter")
int locate_user_registers(__u64* arguments) {
    shared.user_registers_offset =
        arguments[0] - (__u64)KERNEL_FIELD(bpf_get_current_task_btf(), stack);
    return 0;
}
#endif

char kernel_name[KERNEL_NAME_BYTES];

// Run by the recorder. One lookup takes microseconds; reading /proc/kallsyms takes tens of
// milliseconds, and misses what is loaded later.
SEC("syscall")
int name_kernel_address(const __u64* address) {
    return BPF_SNPRINTF(kernel_name, sizeof(kernel_name), "%pS", *address);
}
