// The sampled blocks that are held, and telling the recorder what becomes of them.
#pragma once

#include "bpf/core/sample.h"
#include "bpf/event/alloc/alloc_wire.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, struct block_key);
    __type(value, __u8);
} blocks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct heap_stats);
} heap_by_cpu SEC(".maps");

// One hit of a probe.
struct hit {
    struct task_struct* task;
    struct pt_regs* registers;
    struct heap_stats* stats;
    __u64 life;
    __u32 pid;
};

static __always_inline struct heap_stats* this_cpu_heap(void) {
    __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&heap_by_cpu, &cpu);
}

// A child of vfork works on its parent's heap. Verified once.
__noinline __u64 current_life(void) {
    struct task_struct* task = bpf_get_current_task_btf();
    if (BPF_CORE_READ(task, vfork_done)) {
        task = KERNEL_FIELD(task, real_parent);
    }
    return life_of(pid_of(task), KERNEL_FIELD(task, group_leader, start_time),
                   KERNEL_FIELD(task, self_exec_id));
}

static __always_inline void lose(struct heap_stats* stats, enum heap_loss reason) {
    add_atomically(&stats->lost[reason], 1);
}

static __always_inline bool send_note(const struct heap_note* note, __u32 tid, __u32 period) {
    struct sample_header* header = bpf_ringbuf_reserve(&ring, sizeof(*header) + sizeof(*note), 0);
    if (!header) {
        return false;
    }
    header->time_ns = bpf_ktime_get_ns();
    header->period = period;
    header->tid = tid;
    header->type = RECORD_OWN;
    header->event = config.event;
    *(struct heap_note*)(header + 1) = *note;
    bool is_filling = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= config.wake_at_bytes;
    bpf_ringbuf_submit(header, is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return true;
}

// Verified once.
__noinline int tell(__u64 life, __u32 kind, __u64 address, __u64 size) {
    struct heap_note note = {.block = {life, address}, .size = size, .kind = kind};
    return send_note(&note, 0, PERIOD_OF(shared.control));
}

// True where it was a sampled block.
static __always_inline bool release_block(const struct hit* hit, __u64 address) {
    struct block_key key = {hit->life, address};
    // Looking takes no lock, and most blocks are not there.
    if (!bpf_map_lookup_elem(&blocks, &key) || bpf_map_delete_elem(&blocks, &key) != 0) {
        return false;
    }
    if (!tell(hit->life, NOTE_FREE, address, 0)) {
        lose(hit->stats, HEAP_UNTOLD_FREE);
    }
    return true;
}

static __always_inline void release_range(const struct hit* hit, __u64 address, __u64 size) {
    if (!tell(hit->life, NOTE_UNMAPPING, address, size)) {
        lose(hit->stats, HEAP_UNTOLD_UNMAPPING);
    }
}

// Decides whether a call is sampled, and notes at what odds.
static __always_inline bool draw(const struct hit* hit, struct heap_note* note, __u64 size,
                                 __u64 first_interval) {
    __u64 interval = hit->stats->interval;
    note->size = size;
    note->first_interval = first_interval;
    note->interval = interval;
    __u64 random = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
    return interval && size && size < 1ULL << 48 &&
           random % interval < kept_part(size, first_interval);
}

#define VM_WRITE 2

static long note_area_kind(struct task_struct* task, struct vm_area_struct* area, __u64* is_other) {
    *is_other = BPF_CORE_READ(area, vm_file) || !(KERNEL_FIELD(area, vm_flags) & VM_WRITE);
    return 0;
}

// The arguments of mremap do not tell. Verified once.
__noinline int is_anonymous_memory(__u64 address) {
    __u64 is_other = 0;
    bpf_find_vma(bpf_get_current_task_btf(), address, note_area_kind, &is_other, 0);
    return !is_other;
}
