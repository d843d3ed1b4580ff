// Whether a runnable thread waits for a CPU, or for its cgroup's quota.
#pragma once

#include "bpf/core/maps.h"
#include "bpf/event/waits/wait_wire.h"

// Only a kernel with CONFIG_CFS_BANDWIDTH has these.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct cfs_rq {
    int throttle_count;
    __u64 throttled_clock_pelt_time;
};

// Until Linux 5.18.
struct cfs_rq___old {  // NOLINT(bugprone-reserved-identifier): CO-RE ignores the suffix
    __u64 throttled_clock_task_time;
};

struct sched_entity___grouped {  // NOLINT(bugprone-reserved-identifier): likewise
    struct cfs_rq* cfs_rq;
};

#pragma clang attribute pop

// It leaves out a throttling that is still going on.
#define THROTTLED_NS(read, queue)                              \
    (bpf_core_field_exists((queue)->throttled_clock_pelt_time) \
         ? read(queue, throttled_clock_pelt_time)              \
         : BPF_CORE_READ((struct cfs_rq___old*)(queue), throttled_clock_task_time))

static __always_inline void note_queue(struct waiter* waiter, struct task_struct* task) {
    if (bpf_core_field_exists(struct cfs_rq, throttle_count)) {
        struct cfs_rq* queue = KERNEL_FIELD((struct sched_entity___grouped*)&task->se, cfs_rq);
        waiter->queue = (__u64)queue;
        waiter->throttled_ns = THROTTLED_NS(KERNEL_FIELD, queue);
        waiter->wait.key.was_throttled = KERNEL_FIELD(queue, throttle_count) != 0;
    }
}

// Another thread may have used up the quota while this one was in the queue.
static __always_inline void judge_queue(struct waiter* waiter, __u64 queued_ns) {
    if (queued_ns < QUEUE_DELAY_NS) {
        waiter->wait.key.was_throttled = false;
    } else if (bpf_core_field_exists(struct cfs_rq, throttle_count) && waiter->queue) {
        struct cfs_rq* queue = (void*)waiter->queue;
        __s64 more_ns = THROTTLED_NS(BPF_CORE_READ, queue) - waiter->throttled_ns;
        waiter->wait.key.was_throttled |= more_ns > (__s64)(queued_ns / 2);
    }
}
