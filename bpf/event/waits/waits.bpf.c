// Where threads wait, and for how long: a stack when one leaves its CPU, a sum when it returns.

#include "bpf/core/stages.h"
#include "bpf/event/waits/sleepers.h"
#include "bpf/event/waits/wait_clock.h"
#include "bpf/event/waits/wakers.h"
#include "bpf/stepping_runtimes.h"

#define SWITCHES_PER_TIMING 61

// Of a sample's `event_words`.
enum { WAIT_WEIGHT, WAS_PREEMPTED };

// A wake-up may have changed the task's own by now, but not to running while it is on its CPU.
static __always_inline __u32 state_when_leaving(__u64* context, struct task_struct* task) {
    return wait_config.switch_lacks_state ? state_of(task) : context[3];
}

static __always_inline void end_sample(struct sample* sample, struct cpu_stats* cpu,
                                       struct wait_stats* waits) {
    bool was_sent = deliver(sample, cpu);
    if (wait_config.takes_wakers) {
        note_waker(sample, waits, was_sent);
        return;
    }
    struct waiter* waiter = was_sent ? find_waiter(bpf_get_current_task_btf()) : NULL;
    if (waiter) {
        begin_wait(waiter, sample, sample->event_words[WAIT_WEIGHT],
                   sample->event_words[WAS_PREEMPTED]);
    } else {
        waits->lost_waits++;
    }
}

#ifdef FOR_OLD_KERNELS
// Verified once.
__noinline int end_sample_in_place(void) {
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    struct wait_stats* waits = this_cpu_waits();
    if (cpu && sample && waits && !has_tail_calls()) {
        end_sample(sample, cpu, waits);
    }
    return 0;
}
#endif

// Defines the current thread's stack, for a wait that has yet to end.
static __always_inline void take_stack(void* context, struct target* target, enum verdict verdict,
                                       __u32 first_word, __u32 second_word, __u64 timed_from_ns) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    if (!cpu || !sample) {
        return;
    }
    enter_period(cpu);
    begin_sample(sample, task, pid_of(task), bpf_ktime_get_ns());
    cpu->timed_from_ns = timed_from_ns;
    sample->event_words[0] = first_word;
    sample->event_words[1] = second_word;
    sample->runtime_lock = 0;
    sample->header.flags |= SAMPLE_UNFINISHED | (verdict == SAMPLE_NEWCOMER ? SAMPLE_URGENT : 0);
    if (!wait_config.takes_wakers) {
        struct pt_regs* registers = user_registers(task);
        sample->header.flags |= mutex_flag(registers) | connection_flag(registers);
    }
    add_kernel_frames(context, sample);
    if (begin_user_stack(sample, task, target)) {
        go_to_next_stage(context, sample);
    }
    go_to_last_stage(context, sample);
#ifdef FOR_OLD_KERNELS
    end_sample_in_place();
#endif
    leave_period(cpu);
}

static __always_inline void on_leaving_cpu(__u64* context, struct wait_stats* waits,
                                           __u64 timed_from_ns) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct target* target = NULL;
    __u32 pid = pid_of(task);
    enum verdict verdict = judge(task, pid, &target);
    if ((verdict != SAMPLE && verdict != SAMPLE_NEWCOMER) || !has_user_stack(task)) {
        return;
    }
    struct waiter* waiter = find_waiter(task) ?: add_waiter(task);
    if (!waiter) {
        waits->lost_waiters++;
        return;
    }
    __u64 now_ns = bpf_ktime_get_ns();
    // The kernel now and then skips this program on a switch.
    if (waiter->wait.weight) {
        end_wait(task, waiter,
                 unseen_return_ns(waiter, now_ns, KERNEL_FIELD(task, se.sum_exec_runtime)));
    }
    waiter->cpu_ns = KERNEL_FIELD(task, se.sum_exec_runtime);
    __u32 weight = draw_weight(waiter, waits, now_ns);
    bool was_preempted = (bool)context[0] || !state_when_leaving(context, task);
    if (weight) {
        take_stack(context, target, verdict, weight, was_preempted, timed_from_ns);
    } else {
        pass_over(waiter, now_ns, was_preempted);
    }
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* context) {
    struct wait_stats* waits = this_cpu_waits();
    if (!waits) {
        return 0;
    }
    __u64 from_ns = start_timing(&waits->switches, SWITCHES_PER_TIMING);
    struct waiter* returning = find_waiter((void*)context[2]);
    if (returning && returning->wait.weight) {
        end_wait((void*)context[2], returning, bpf_ktime_get_ns());
    }
    if (waits->takes_waits) {
        on_leaving_cpu(context, waits, from_ns);
    }
    stop_timing(from_ns, SWITCHES_PER_TIMING);
    return 0;
}

// For wakers, the recorder moves it to their tracepoint.
SEC("tp_btf/sched_switch")
int last_stage(__u64* context) {
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    struct wait_stats* waits = this_cpu_waits();
    if (!cpu || !sample || !waits) {
        return 0;
    }
    end_sample(sample, cpu, waits);
    leave_period(cpu);
    stop_timing(cpu->timed_from_ns, SWITCHES_PER_TIMING);
    return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64* arguments) {
    struct waiter* waiter = find_waiter((void*)arguments[0]);
    if (waiter && waiter->wait.weight && !waiter->wait.woken_ns) {
        waiter->wait.woken_ns = bpf_ktime_get_ns();
        note_queue(waiter, (void*)arguments[0]);
    }
    return 0;
}

// The other tracepoint may fire later, on the CPU that the thread is to run on.
SEC("tp_btf/sched_waking")
int on_waking(__u64* context) {
    struct task_struct* woken = (void*)context[0];
    struct waiter* waiter = find_waiter(woken);
    if (!waiter || !waiter->wait.weight || waiter->wait.woken_ns ||
        !deserves_waker(waiter, bpf_ktime_get_ns())) {
        return 0;
    }
    struct cpu_stats* cpu = this_cpu_stats();
    struct target* target = NULL;
    enum verdict verdict = IGNORE;
    if (cpu && name_waker(context, &waiter->wait.key, &target, &verdict)) {
        take_stack(context, target, verdict, KERNEL_FIELD(woken, pid), 0,
                   start_timing(&cpu->runs, SWITCHES_PER_TIMING));
    }
    return 0;
}

SEC("tp_btf/sched_process_free")
int on_waiter_free(__u64* arguments) {
    __u32 key = ((struct task_struct*)arguments[0])->pid;
    bpf_map_delete_elem(&waiters, &key);
    return 0;
}
