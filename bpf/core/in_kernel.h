// The settings, scratch space and helpers of a stage that runs in the kernel.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "bpf/core/core_wire.h"

// The kernel lends its stack and memory helpers only to programs with a GPL-compatible licence.
char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct settings config SEC(".rodata.config");

// Each event has these two to itself, so that one event's programs may interrupt another's. They
// must not interrupt their own.
//
// A `struct sample` per CPU. Per-CPU maps stop at 32 KiB a value, so this is a plain array.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
} scratch SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, MOST_STAGES);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} stages SEC(".maps");

// An interpreter's object serves every event, and so may be preempted too.
#if defined(MAY_BE_PREEMPTED) || defined(SERVES_EVERY_EVENT)
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u32);
    __type(value, __u32);
} scratch_holders SEC(".maps");
#endif

// The CPU's number, or the place that this thread holds instead.
static __always_inline __u32 scratch_index(void) {
#if defined(MAY_BE_PREEMPTED) || defined(SERVES_EVERY_EVENT)
    if (config.holds_scratch) {
        __u32 thread = bpf_get_current_pid_tgid();
        __u32* held = bpf_map_lookup_elem(&scratch_holders, &thread);
        return held ? *held : -1;
    }
#endif
    return bpf_get_smp_processor_id();
}

static __always_inline struct sample* this_cpu_sample(void) {
    __u32 index = scratch_index();
    return bpf_map_lookup_elem(&scratch, &index);
}

static __always_inline bool read_user(void* to, __u64 bytes, __u64 address) {
    return bpf_probe_read_user(to, bytes, (void*)address) == 0;
}

// Its length with the final zero, cut to `most`, or less than 1.
static __always_inline long read_user_text(void* to, __u64 most, __u64 address) {
    return bpf_probe_read_user_str(to, most, (void*)address);
}

#ifdef FOR_OLD_KERNELS
// Room for any CPU's pt_regs.
struct register_copy {
    __u64 words[64];
};
enum { OF_CURRENT_TASK, OF_OTHER_TASK, REGISTER_COPIES };

// Each event has its own. Its first stage fills it.
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, REGISTER_COPIES);
    __type(key, __u32);
    __type(value, struct register_copy);
} register_copies SEC(".maps");
#endif

// By their place in SAVED_REGISTERS, since naming one would need the kernel's type information.
static __always_inline void read_saved_registers(__u64* to, __u64 first, __u64 count) {
#ifdef FOR_OLD_KERNELS
    __u32 owner = OF_CURRENT_TASK;
    const void* saved = bpf_map_lookup_elem(&register_copies, &owner);
    if (!saved) {
        return;
    }
#else
    const void* saved = (void*)bpf_task_pt_regs(bpf_get_current_task_btf());
#endif
    bpf_probe_read_kernel(to, count * sizeof(__u64), saved + first * sizeof(__u64));
}

// For a table that later samples read. This sample may not see the change.
static __always_inline void store_for_later(__u64* place, __u64 word) {
    *place = word;
}

static __always_inline bool has_tail_calls(void) {
#ifdef FOR_OLD_KERNELS
    return !config.lacks_tail_calls;
#else
    return true;
#endif
}

// Each stage is a program of its own, with a whole BPF stack and its own limit of calls. This
// returns only where there is no such stage. A constant index would have the kernel patch its own
// code, and interrupt every CPU for that.
static __always_inline void go_to_next_stage(void* context, struct sample* sample) {
    volatile __u32* next = &sample->next_stage;
    if (has_tail_calls()) {
        bpf_tail_call(context, &stages, *next);
    }
}

// Returns only without tail calls, or while the programs are being unloaded.
static __always_inline void go_to_last_stage(void* context, struct sample* sample) {
    sample->next_stage = LAST_STAGE;
    go_to_next_stage(context, sample);
}
