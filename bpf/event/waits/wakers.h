// Who ends a long wait. The kernel tells that in the waker's own context.
#pragma once

#include "bpf/core/stages.h"
#include "bpf/event/waits/wait_clock.h"

// Of a sample's `event_words`.
enum { WOKEN_WAITER };

static __always_inline void note_waker(struct sample* sample, struct wait_stats* waits,
                                       bool was_sent) {
    struct waiter* waiter = bpf_map_lookup_elem(&waiters, &sample->event_words[WOKEN_WAITER]);
    if (waiter && was_sent) {
        waiter->wait.key.waker_stack_id = sample->header.stack_id;
    } else {
        waits->lost_wakers++;
    }
}

// The last try for a lock may be brief, however long all of them took.
static __always_inline bool deserves_waker(const struct waiter* waiter, __u64 now_ns) {
    const struct wait* wait = &waiter->wait;
    __u64 length = now_ns - wait->since_ns;
    return (length >= wait_config.waker_threshold_ns || waiter->is_retrying) &&
           (!wait->key.thread.lacks_stack || length >= LONG_WAIT_NS);
}

// An interrupt borrows whichever thread is running, which then has nothing to do with the wake-up.
static __always_inline bool is_in_interrupt(void* context, struct task_struct* task) {
    // Through memory, which makes a plain number of it.
    __u64 sp = 0;
    bpf_probe_read_kernel(&sp, sizeof(sp), &context);
    return !KERNEL_FIELD(task, pid) || !is_on_stack_of_task(sp, task) ||
           serves_interrupt(task, has_user_stack(task));
}

// True where the waker is a target, and its stack is to be taken. Of any other, only the name is.
static __always_inline bool name_waker(void* context, struct wait_key* key, struct target** target,
                                       enum verdict* verdict) {
    struct task_struct* task = bpf_get_current_task_btf();
    bool is_interrupt = is_in_interrupt(context, task);
    key->waker_kind = is_interrupt ? WAKER_INTERRUPT : WAKER_THREAD;
    if (is_interrupt) {
        return false;
    }
    key->waker_tid = tid_of(task);
    bpf_get_current_comm(key->waker_name, COMM_BYTES);
    *verdict = judge(task, pid_of(task), target);
    return (*verdict == SAMPLE || *verdict == SAMPLE_NEWCOMER) && has_user_stack(task);
}
