// The maps and globals of every event's object, which all share. The recorder sets every size
// before loading.
#pragma once

#include "bpf/core/kernel_types.h"
#include "bpf/core/shared_globals.h"

#ifdef FOR_OLD_KERNELS
#include "bpf/core/old_tasks.h"
#endif

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u32);
    __type(value, struct target);
} pids SEC(".maps");

struct counts_map {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, struct count_key);
    __type(value, struct count);
};
struct counts_map counts_even SEC(".maps");
struct counts_map counts_odd SEC(".maps");

// The stack IDs whose frames the ring has taken.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __type(key, __u64);
    __type(value, __u8);
} stacks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct rule_bucket);
} rules SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} target_cgroup SEC(".maps");

// Like those of scratch.h, each event has one to itself.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct cpu_stats);
} stats SEC(".maps");

static __always_inline struct cpu_stats* this_cpu_stats(void) {
    __u32 index = scratch_index();
    return bpf_map_lookup_elem(&stats, &index);
}

// Spelled out, as newer compilers choose the kind that returns a value, which Linux 5.10 lacks.
static __always_inline void add_atomically(volatile void* word, __u64 amount) {
    asm volatile("lock *(u64 *)(%0 + 0) += %1" : : "r"(word), "r"(amount) : "memory");
}

// On some CPUs only that kind orders the accesses around it. Old kernels count no stacks.
static __always_inline void count_with_barrier(__u64* count) {
#ifdef FOR_OLD_KERNELS
    add_atomically(count, 1);
#else
    __u64 before = __sync_fetch_and_add(count, 1);
    asm volatile("" : : "r"(before) : "memory");
#endif
}

// The recorder must see a program enter before that reads `control`.
static __always_inline void enter_period(struct cpu_stats* cpu) {
    count_with_barrier(&cpu->entered);
}

static __always_inline void leave_period(struct cpu_stats* cpu) {
    count_with_barrier(&cpu->left);
}
