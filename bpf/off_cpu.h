// Where threads wait, and for how long: a stack when one leaves its CPU, a sum when it returns.
#pragma once

#include "bpf/deliver.h"
#include "bpf/sample.h"

#define RATE_WINDOW_NS 100000000
// After this many stacks in a window, only every second wait is taken, and so on.
#define STACKS_PER_THREAD 32
#define STACKS_PER_CPU 1024

// By the kernel's own thread id.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u32);
    __type(value, struct waiter);
} waiters SEC(".maps");

static __always_inline struct waiter* find_waiter(struct task_struct* task) {
    __u32 key = task->pid;
    return bpf_map_lookup_elem(&waiters, &key);
}

static __always_inline struct waiter* add_waiter(struct task_struct* task) {
    struct waiter fresh = {};
    __u32 key = task->pid;
    bpf_map_update_elem(&waiters, &key, &fresh, BPF_NOEXIST);
    return find_waiter(task);
}

static __always_inline __u32 stacks_lately(struct rate* rate, __u64 now_ns) {
    if (now_ns - rate->window_start_ns > RATE_WINDOW_NS) {
        *rate = (struct rate){.window_start_ns = now_ns};
    }
    return rate->stacks;
}

// How many waits this one stands for; 0 to pass it over. The odds depend only on the past, so the
// scaled sums are unbiased.
static __always_inline __u32 draw_weight(struct waiter* waiter, struct cpu_stats* cpu,
                                         __u64 now_ns) {
    __u32 of_thread = stacks_lately(&waiter->rate, now_ns) / STACKS_PER_THREAD;
    __u32 of_cpu = stacks_lately(&cpu->wait_rate, now_ns) / STACKS_PER_CPU;
    __u32 weight = 1U << (of_thread > of_cpu ? of_thread : of_cpu);
    if (weight > 1 && (bpf_get_prandom_u32() & (weight - 1))) {
        cpu->waits_passed_over++;
        waiter->passed_since_ns = now_ns;
        return 0;
    }
    waiter->rate.stacks++;
    cpu->wait_rate.stacks++;
    return weight;
}

static __always_inline void begin_wait(struct waiter* waiter, const struct sample_header* header,
                                       __u32 weight, bool is_runnable) {
    // Taking the stack can outlast a short wait, and would be scaled up with it.
    __u64 now_ns = bpf_ktime_get_ns();
    struct wait* wait = &waiter->wait;
    *wait = (struct wait){.key = {.stack_id = header->stack_id, .tid = header->tid, .is_wait = 1},
                          .since_ns = now_ns,
                          .woken_ns = is_runnable ? now_ns : 0,
                          .period = header->period,
                          .weight = weight};
    __builtin_memcpy(wait->key.thread_name, header->thread_name, COMM_BYTES);
    wait->seal = seal_of(wait);
}

static __always_inline void end_passed_wait(struct waiter* waiter, __u64 now_ns) {
    __u64 length = now_ns - waiter->passed_since_ns;
    waiter->passed_ns += length < BRIEF_WAIT_NS ? length : 0;
    waiter->passed_since_ns = 0;
}

static __always_inline void end_wait(struct waiter* waiter, struct sample* sample,
                                     struct cpu_stats* cpu, __u64 now_ns) {
    struct wait* wait = &waiter->wait;
    if (now_ns - wait->since_ns < BRIEF_WAIT_NS) {
        wait->carried_ns = waiter->passed_ns;
        waiter->passed_ns = 0;
    }
    __u32 period = PERIOD_OF(control);
    struct count waited = measure_wait(wait, now_ns);
    // The recorder may have booked the start of a wait that outlasted its period.
    if (period != wait->period || config.timeline ||
        !add_to_counts(period, &wait->key, &waited, cpu)) {
        sample->header =
            (struct sample_header){.time_ns = now_ns, .period = period, .type = RECORD_WAIT};
        *(struct wait*)words_of(sample) = *wait;
        cpu->lost_waits += !send(sample, cpu, sizeof(sample->header) + sizeof(*wait));
    }
    wait->weight = 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64* arguments) {
    struct waiter* waiter = find_waiter((void*)arguments[0]);
    if (waiter && waiter->wait.weight && !waiter->wait.woken_ns) {
        waiter->wait.woken_ns = bpf_ktime_get_ns();
    }
    return 0;
}

SEC("tp_btf/sched_process_free")
int on_waiter_free(__u64* arguments) {
    __u32 key = ((struct task_struct*)arguments[0])->pid;
    bpf_map_delete_elem(&waiters, &key);
    return 0;
}
