// Counters and tracepoints. For a tracepoint, the recorder changes the programs' type.

#include "bpf/core/stages.h"
#include "bpf/event/counter/strata.h"
#include "bpf/stepping_runtimes.h"

#define EVENTS_PER_TIMING 31

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct counter_stats);
} counts_by_cpu SEC(".maps");

static __always_inline struct counter_stats* this_cpu_counter(void) {
    __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&counts_by_cpu, &cpu);
}

// A counter's 0 spares the kernel its own sample. A tracepoint's would hide the event from every
// other tool on the machine.
static __always_inline int result(void) {
    return counter.kind == COUNTER_TRACEPOINT;
}

static __always_inline __u64 events_per_overflow(void* context, struct counter_stats* stats) {
    struct bpf_perf_event_value value;
    if (counter.kind != COUNTER_HARDWARE) {
        return 1;
    }
    __u64 period = ((volatile __u64*)context)[CONTEXT_PERIOD_WORD];
    if (bpf_perf_prog_read_value(context, &value, sizeof(value)) != 0) {
        return period;
    }
    return period *
           scale_at(&stats->multiplexing, (struct counter_times){value.enabled, value.running}) /
           WHOLE_SCALE;
}

// An NMI may come while the kernel is saving the user's registers, or before it has begun to.
static __always_inline bool has_saved_registers(void* context, struct task_struct* task) {
    if (counter.kind != COUNTER_HARDWARE || !interrupted_kernel(context)) {
        return true;
    }
    __u64 sp = interrupted_sp(context);
    __u64 registers = address_of_user_registers(task);
    __u64 end = registers + bpf_core_type_size(struct pt_regs);
    // Or the compiler would make one comparison of two, by sums that no pointer may be in.
    barrier_var(end);
    return !is_on_entry_stack(sp) && (sp <= registers || sp > end);
}

static __always_inline void end_sample(struct cpu_stats* cpu, bool was_sent) {
    struct counter_stats* stats = was_sent ? NULL : this_cpu_counter();
    if (stats) {
        stats->lost_to_ring++;
    }
    leave_period(cpu);
}

static __always_inline void take_sample(void* context, struct cpu_stats* cpu, struct target* target,
                                        enum verdict verdict, __u64 amount) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return;
    }
    enter_period(cpu);
    begin_sample(sample, task, pid_of(task), bpf_ktime_get_ns());
    sample->header.amount = amount;
    sample->header.cpu_plus_one = bpf_get_smp_processor_id() + 1;
    sample->header.flags |= verdict == SAMPLE_NEWCOMER ? SAMPLE_URGENT : 0;
    if (counter.kind == COUNTER_HARDWARE && interrupted_kernel(context)) {
        add_interrupted_kernel_frames(context, sample);
    } else if (counter.kind != COUNTER_HARDWARE) {
        add_kernel_frames(context, sample);
    }
    if (!has_user_stack(task) || !has_saved_registers(context, task)) {
        sample->header.ending = has_user_stack(task) ? WALK_STACK_NOT_COPIED : WALK_NO_USER_STACK;
        sample->header.type = RECORD_WALKED;
        end_sample(cpu, send(sample, cpu, record_bytes(sample)));
        return;
    }
    if (begin_user_stack(sample, task, target)) {
        go_to_next_stage(context, sample);
    }
    go_to_last_stage(context, sample);
#ifdef FOR_OLD_KERNELS
    end_sample(cpu, !has_tail_calls() && deliver(sample, cpu));
#else
    end_sample(cpu, false);
#endif
}

static __always_inline void count_event(void* context, struct counter_stats* stats,
                                        struct cpu_stats* cpu, __u64 timed_from_ns) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct target* target = NULL;
    // Under -a, what an idle CPU does counts too.
    enum verdict verdict =
        config.mode == TARGET_ALL && !config.pid_namespace && !KERNEL_FIELD(task, pid)
            ? SAMPLE
            : judge(task, pid_of(task), &target);
    __u64 events =
        verdict == IGNORE ? 0 : draw(&stats->stratum, 1 + *(volatile __u64*)&cpu->extra_weight);
    if (events == 0) {
        return;
    }
    if (verdict == NO_ROOM) {
        stats->lost_to_pids++;
    } else if (verdict == INVISIBLE) {
        stats->lost_to_namespace++;
    } else if (*(volatile __u64*)&cpu->entered != *(volatile __u64*)&cpu->left) {
        // The scratch space holds a sample that this event has interrupted.
        stats->lost_to_nesting++;
    } else {
        cpu->timed_from_ns = timed_from_ns;
        take_sample(context, cpu, target, verdict, events * events_per_overflow(context, stats));
    }
}

SEC("perf_event")
int on_event(void* context) {
    struct counter_stats* stats = this_cpu_counter();
    struct cpu_stats* cpu = this_cpu_stats();
    if (stats && cpu && stats->is_on) {
        __u64 from_ns = start_timing(&cpu->runs, EVENTS_PER_TIMING);
        count_event(context, stats, cpu, from_ns);
        stop_timing(from_ns, EVENTS_PER_TIMING);
    }
    return result();
}

SEC("perf_event")
int last_stage(void* context) {
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    if (cpu && sample) {
        end_sample(cpu, deliver(sample, cpu));
        stop_timing(cpu->timed_from_ns, EVENTS_PER_TIMING);
    }
    return result();
}
