// Which waits are taken, and how long each lasts.
#pragma once

#include "bpf/core/deliver.h"
#include "bpf/event/waits/wait_wire.h"

#define RATE_WINDOW_NS 1000000000
// Every wait is taken until there have been this many in a window. Then the odds halve with each
// further eighth as many.
#define STACKS_PER_THREAD 2048
#define STACKS_PER_CPU 8192
// The recorder may divide those, down to this.
#define FEWEST_STACKS 16
#define MOST_HALVINGS 16

// By the kernel's own thread id.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u32);
    __type(value, struct waiter);
} waiters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct wait_stats);
} waits_by_cpu SEC(".maps");

static __always_inline struct wait_stats* this_cpu_waits(void) {
    __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&waits_by_cpu, &cpu);
}

static __always_inline struct waiter* find_waiter(struct task_struct* task) {
    __u32 key = KERNEL_FIELD(task, pid);
    return bpf_map_lookup_elem(&waiters, &key);
}

static __always_inline struct waiter* add_waiter(struct task_struct* task) {
    static const struct waiter fresh;
    __u32 key = KERNEL_FIELD(task, pid);
    bpf_map_update_elem(&waiters, &key, &fresh, BPF_NOEXIST);
    return find_waiter(task);
}

// How often the odds have halved.
static __always_inline __u32 halvings(struct rate* rate, __u32 allowed, __u64 now_ns) {
    allowed = allowed > FEWEST_STACKS ? allowed : FEWEST_STACKS;
    if (now_ns - rate->window_start_ns > RATE_WINDOW_NS) {
        *rate = (struct rate){.window_start_ns = now_ns};
    }
    return rate->stacks < allowed ? 0 : 1 + (rate->stacks - allowed) / (allowed / 8);
}

// How many waits this one stands for; 0 to pass it over. The odds depend only on the past, so the
// scaled sums are unbiased.
static __always_inline __u32 draw_weight(struct waiter* waiter, struct wait_stats* cpu,
                                         __u64 now_ns) {
    struct cpu_stats* stats = this_cpu_stats();
    __u32 thinning = stats ? 1 + stats->extra_weight : 1;
    __u32 of_thread = halvings(&waiter->rate, STACKS_PER_THREAD / thinning, now_ns);
    __u32 of_cpu = halvings(&cpu->rate, STACKS_PER_CPU / thinning, now_ns);
    // The first of a window is always taken, as those passed over lean on a recent one.
    of_cpu = waiter->rate.stacks ? of_cpu : 0;
    __u32 most = of_thread > of_cpu ? of_thread : of_cpu;
    __u32 weight = 1U << (most < MOST_HALVINGS ? most : MOST_HALVINGS);
    if (weight > 1 && (bpf_get_prandom_u32() & (weight - 1))) {
        cpu->waits_passed_over++;
        return 0;
    }
    waiter->rate.stacks++;
    cpu->rate.stacks++;
    return weight;
}

static __always_inline void start_clock(struct wait* wait, __u64 now_ns, __u32 weight,
                                        bool is_runnable) {
    wait->since_ns = now_ns;
    wait->woken_ns = is_runnable ? now_ns : 0;
    wait->carried_ns = 0;
    wait->period = PERIOD_OF(shared.control);
    wait->weight = weight;
    wait->seal = seal_of(wait);
}

static __always_inline void begin_wait(struct wait* wait, const struct sample_header* header,
                                       __u32 weight, bool is_runnable) {
    wait->key = (struct count_key){
        .stack_id = header->stack_id, .tid = header->tid, .event = header->event};
    __builtin_memcpy(wait->key.thread_name, header->thread_name, COMM_BYTES);
    // Taking the stack can outlast a short wait, and would be scaled up with it.
    start_clock(wait, bpf_ktime_get_ns(), weight, is_runnable);
}

static __always_inline void pass_over(struct wait* wait, __u64 now_ns, bool is_runnable) {
    wait->key.event = config.event;
    wait->key.lacks_stack = true;
    start_clock(wait, now_ns, 1, is_runnable);
}

static __always_inline void end_wait(struct waiter* waiter, struct wait_stats* waits,
                                     __u64 now_ns) {
    struct wait* wait = &waiter->wait;
    __u64 length = now_ns - wait->since_ns;
    if (wait->key.lacks_stack && length < LONG_WAIT_NS) {
        waiter->passed_ns += length < BRIEF_WAIT_NS ? length : 0;
        wait->weight = 0;
        return;
    }
    if (length < BRIEF_WAIT_NS) {
        wait->carried_ns = waiter->passed_ns;
        waiter->passed_ns = 0;
    }
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    if (!cpu || !sample) {
        return;
    }
    enter_period(cpu);
    __u32 period = PERIOD_OF(shared.control);
    struct count waited = measure_wait(wait, now_ns);
    // The recorder may have booked the start of a wait that outlasted its period.
    if (period != wait->period || config.timeline ||
        !add_to_counts(period, &wait->key, &waited, cpu)) {
        sample->header = (struct sample_header){
            .time_ns = now_ns, .period = period, .type = RECORD_OWN, .event = config.event};
        *(struct wait*)words_of(sample) = *wait;
        waits->lost_waits += !send(sample, cpu, sizeof(sample->header) + sizeof(*wait));
    }
    wait->weight = 0;
    leave_period(cpu);
}
