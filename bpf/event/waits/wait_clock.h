// Which waits are taken, and how long each lasts.
#pragma once

#include "bpf/core/deliver.h"
#include "bpf/event/waits/system_calls.h"
#include "bpf/event/waits/throttling.h"
#include "bpf/event/waits/wait_wire.h"

#define RATE_WINDOW_NS 1000000000
// Every wait is taken until there have been this many in a window. Then the odds halve with each
// further eighth as many.
#define STACKS_PER_THREAD 2048
#define STACKS_PER_CPU 8192
// The recorder may divide those, down to this.
#define FEWEST_STACKS 16
#define MOST_HALVINGS 16

const volatile struct wait_settings wait_config SEC(".rodata.waits");

struct sums_map {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, struct wait_key);
    __type(value, struct wait_sum);
};
// As with the maps of counts, a period's low bit picks one.
struct sums_map sums_even SEC(".maps");
struct sums_map sums_odd SEC(".maps");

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

// A rare wait among frequent ones is most likely at another place, and worth the most.
static __always_inline bool is_first_at_its_place(struct waiter* waiter) {
    struct pt_regs* registers = user_registers(bpf_get_current_task_btf());
    __u64 bit = 1ULL << (mix(pc_of(registers), sp_of(registers)) >> 58);
    bool is_first = !(waiter->places & bit);
    waiter->places |= bit;
    return is_first;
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
    waiter->places = waiter->rate.stacks ? waiter->places : 0;
    weight = weight > 1 && is_first_at_its_place(waiter) ? 1 : weight;
    if (weight > 1 && (bpf_get_prandom_u32() & (weight - 1))) {
        cpu->waits_passed_over++;
        return 0;
    }
    waiter->rate.stacks++;
    cpu->rate.stacks++;
    return weight;
}

static __always_inline void start_clock(struct waiter* waiter, __u64 now_ns, __u32 weight,
                                        bool is_runnable) {
    struct wait* wait = &waiter->wait;
    wait->since_ns = now_ns;
    wait->woken_ns = is_runnable ? now_ns : 0;
    wait->carried_ns = 0;
    wait->period = PERIOD_OF(shared.control);
    wait->weight = weight;
    wait->seal = seal_of(wait);
    if (is_runnable) {
        note_queue(waiter, bpf_get_current_task_btf());
    }
}

static __always_inline void begin_wait(struct waiter* waiter, const struct sample* sample,
                                       __u32 weight, bool is_runnable) {
    const struct sample_header* header = &sample->header;
    struct wait_key* key = &waiter->wait.key;
    bool has_timed_out = key->waker_kind == WAKER_INTERRUPT;
    bool has_same_stack = key->thread.stack_id == header->stack_id;
    __u64 last_lock = key->lock;
    *key = (struct wait_key){
        .thread = {.stack_id = header->stack_id, .tid = header->tid, .event = header->event}};
    __builtin_memcpy(key->thread.thread_name, header->thread_name, COMM_BYTES);
    if (!is_runnable) {
        key->lock = sample->runtime_lock ? sample->runtime_lock | RUNTIME_LOCK
                                         : futex_of(user_registers(bpf_get_current_task_btf()));
    }
    // A condition variable takes turns between two adjacent words.
    waiter->is_retrying =
        has_timed_out &&
        (last_lock ? key->lock - last_lock + sizeof(__u32) <= 2 * sizeof(__u32) : has_same_stack);
    // Taking the stack can outlast a short wait, and would be scaled up with it.
    start_clock(waiter, bpf_ktime_get_ns(), weight, is_runnable);
}

static __always_inline void pass_over(struct waiter* waiter, __u64 now_ns, bool is_runnable) {
    struct wait_key* key = &waiter->wait.key;
    key->thread.event = config.event;
    key->thread.lacks_stack = true;
    waiter->is_retrying = false;
    key->lock = key->waker_stack_id = key->waker_kind = key->was_throttled = 0;
    start_clock(waiter, now_ns, 1, is_runnable);
}

static __always_inline void keep_longer(struct wait_part* kept, const struct wait_part* other) {
    if (other->length_ns > kept->length_ns) {
        *kept = *other;
    }
}

// A thread runs on one CPU at a time, so nothing else touches its entry.
static __always_inline bool add_to_sums(__u32 period, const struct wait_key* key,
                                        const struct wait_sum* more) {
    void* sums = period % 2 ? (void*)&sums_odd : (void*)&sums_even;
    struct wait_sum* sum = bpf_map_lookup_elem(sums, key);
    if (!sum) {
        return bpf_map_update_elem(sums, key, more, BPF_NOEXIST) == 0;
    }
    add_count(&sum->count, &more->count);
    keep_longer(&sum->blocked, &more->blocked);
    keep_longer(&sum->queued, &more->queued);
    return true;
}

// Verified once.
__noinline int book_wait(__u32 waiter_key, __u64 now_ns) {
    struct waiter* waiter = bpf_map_lookup_elem(&waiters, &waiter_key);
    struct wait_stats* waits = this_cpu_waits();
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    if (!waiter || !waits || !cpu || !sample) {
        return 0;
    }
    struct wait* wait = &waiter->wait;
    struct wait_sum sum;
    enter_period(cpu);
    __u32 period = PERIOD_OF(shared.control);
    sum_up_wait(wait, now_ns, &sum);
    judge_queue(waiter, sum.queued.length_ns);
    // The recorder may have booked the start of a wait that outlasted its period, or have taken the
    // stack of one that lacks it.
    if (period != wait->period || config.timeline || wait->key.thread.lacks_stack ||
        !add_to_sums(period, &wait->key, &sum)) {
        sample->header = (struct sample_header){
            .time_ns = now_ns, .period = period, .type = RECORD_OWN, .event = config.event};
        *(struct wait*)words_of(sample) = *wait;
        waits->lost_waits += !send(sample, cpu, sizeof(sample->header) + sizeof(*wait));
    }
    wait->weight = 0;
    leave_period(cpu);
    return 0;
}

static __always_inline void end_wait(struct task_struct* task, struct waiter* waiter,
                                     __u64 now_ns) {
    struct wait* wait = &waiter->wait;
    __u64 length = now_ns - wait->since_ns;
    if (wait->key.thread.lacks_stack && length < LONG_WAIT_NS) {
        waiter->passed_ns += length < BRIEF_WAIT_NS ? length : 0;
        wait->weight = 0;
        return;
    }
    if (length < BRIEF_WAIT_NS) {
        wait->carried_ns = waiter->passed_ns;
        waiter->passed_ns = 0;
    }
    book_wait(KERNEL_FIELD(task, pid), now_ns);
}
