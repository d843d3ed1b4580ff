// What the two halves of this event both read. Valid as C and as C++.
#pragma once

#include "bpf/core/core_wire.h"
#include "format/base/length_classes.h"

// The values of a count.
enum { WAIT_BLOCKED_NS, WAIT_RUNNABLE_NS };

// Fixed before loading. The object is loaded once for waits, and once more for their wakers.
struct wait_settings {
    // 0 where no waker is wanted.
    __u64 waker_threshold_ns;
    __u32 takes_wakers;
    // Where sched_switch has no fourth argument.
    __u32 switch_lacks_state;
};

struct rate {
    __u64 window_start_ns;
    __u64 stacks;
};

// One per CPU, written by that CPU alone and mapped by the recorder.
struct wait_stats {
    // Set by the recorder while waits that begin on this CPU are wanted.
    __u64 takes_waits;
    __u64 switches;
    __u64 waits_passed_over;
    __u64 lost_waits;
    __u64 lost_waiters;
    __u64 lost_wakers;
    struct rate rate;
} __attribute__((aligned(64)));

// A thread that is asleep, and whose stack no switch has taken.
struct sleeper {
    struct sample_header header;
    __u64 kernel_frames[MAX_KERNEL_FRAMES];
    struct stack_copy copy;
    __u64 main_stack_end;
    __u64 thread_stack_end;
    __u64 lock;
    __u32 waiter_key;
};

// Marks the address of a runtime's own lock. Any other is that of a futex.
#define RUNTIME_LOCK (1ULL << 63)

enum waker_kind { WAKER_UNKNOWN, WAKER_THREAD, WAKER_INTERRUPT };

// What waits must share to be summed.
struct wait_key {
    struct count_key thread;
    __u64 lock;
    // 0 where its stack was not taken.
    __u64 waker_stack_id;
    __u32 waker_tid;
    __u8 waker_kind;
    __u8 was_throttled;
    // The classes of its parts. Each is 0 where it has no such part.
    __u8 blocked_class;
    __u8 queued_class;
    char waker_name[COMM_BYTES];
};

struct wait_part {
    __u64 length_ns;
    __u64 start_ns;
};

// With the longest of each part.
struct wait_sum {
    struct count count;
    struct wait_part blocked;
    struct wait_part queued;
};

// A thread's time off the CPU. One that has ended follows the header of a RECORD_OWN.
struct wait {
    struct wait_key key;
    __u64 since_ns;
    // When it became runnable; 0 while it is blocked.
    __u64 woken_ns;
    // The recorder reads waits in progress without a lock. This shows it a torn one.
    __u64 seal;
    // The time in brief waits that were passed over, which this one carries if it is brief too.
    __u64 carried_ns;
    __u32 period;
    // How many waits it stands for; 0 where there is none.
    __u32 weight;
};

struct waiter {
    struct wait wait;
    struct rate rate;
    // The time in brief waits that were passed over, and is not yet booked.
    __u64 passed_ns;
    // The thread's CPU time when it last left its CPU; 0 if that was before the recording.
    __u64 cpu_ns;
    // A bit for each place where it has waited, since the rate's window began to thin its waits.
    __u64 places;
    // The queue that it became runnable in, and how long that had been throttled until then.
    __u64 queue;
    __u64 throttled_ns;
    // Its last wait was for the same thing, and timed out.
    __u64 is_retrying;
};

static inline __attribute__((always_inline)) __u64 seal_of(const struct wait* wait) {
    return mix(wait->key.thread.stack_id + wait->period, wait->since_ns + wait->weight);
}

// Taking a stack chills the caches and lengthens that very wait by a microsecond or two. Scaling
// would multiply the error, so waits this brief are all timed, and only their stacks are sampled.
#define BRIEF_WAIT_NS 20000
// One this long is too rare to scale. It counts once, with or without its stack.
#define LONG_WAIT_NS 10000000

// From this length on, the time in a run queue after a wake-up is a wait of its own.
#define QUEUE_DELAY_NS 1000000

static inline __attribute__((always_inline)) __u64 end_of_blocking(const struct wait* wait,
                                                                   __u64 end) {
    return wait->woken_ns >= wait->since_ns && wait->woken_ns < end ? wait->woken_ns : end;
}

// What a wait amounts to by `end_ns`, with those that it stands for.
static inline __attribute__((always_inline)) struct count measure_wait(const struct wait* wait,
                                                                       __u64 end_ns) {
    __u64 end = end_ns > wait->since_ns ? end_ns : wait->since_ns;
    __u64 length = end - wait->since_ns;
    __u64 blocked = end_of_blocking(wait, end) - wait->since_ns;
    __u64 weight = length < LONG_WAIT_NS ? wait->weight : 1;
    struct count waited = {weight, end, {blocked * weight, (length - blocked) * weight}};
    if (length != 0 && length < BRIEF_WAIT_NS) {
        waited.values[WAIT_BLOCKED_NS] = (length + wait->carried_ns) * blocked / length;
        waited.values[WAIT_RUNNABLE_NS] =
            length + wait->carried_ns - waited.values[WAIT_BLOCKED_NS];
    }
    return waited;
}

// Fills the sum, and the key's classes.
static inline __attribute__((always_inline)) void sum_up_wait(struct wait* wait, __u64 end_ns,
                                                              struct wait_sum* sum) {
    sum->count = measure_wait(wait, end_ns);
    __u64 end = sum->count.last_ns;
    __u64 woken = end_of_blocking(wait, end);
    __u64 split = woken == wait->since_ns || end - woken >= QUEUE_DELAY_NS ? woken : end;
    sum->blocked.length_ns = split - wait->since_ns;
    sum->blocked.start_ns = wait->since_ns;
    sum->queued.length_ns = end - split;
    sum->queued.start_ns = split;
    wait->key.blocked_class = sum->blocked.length_ns ? length_class_of(sum->blocked.length_ns) : 0;
    wait->key.queued_class = sum->queued.length_ns ? length_class_of(sum->queued.length_ns) : 0;
}

// The end of a wait whose thread is seen to leave its CPU again, with `cpu_ns` of CPU time.
static inline __attribute__((always_inline)) __u64 unseen_return_ns(const struct waiter* waiter,
                                                                    __u64 now_ns, __u64 cpu_ns) {
    const struct wait* wait = &waiter->wait;
    __u64 earliest = wait->woken_ns > wait->since_ns ? wait->woken_ns : wait->since_ns;
    __u64 ran = cpu_ns - waiter->cpu_ns;
    return waiter->cpu_ns != 0 && earliest + ran < now_ns ? now_ns - ran : earliest;
}
