// Probes on an allocator's own functions. A result is read at the function's return instructions,
// since a return probe would put another return address on the stack.
#pragma once

#include "bpf/event/alloc/blocks.h"
#include "bpf/event/alloc/sampler_wire.h"

#define MOST_NESTED_STACK_BYTES (16 << 10)
// How far into calloc, realloc and the like their call of malloc may lie.
#define MOST_WRAPPER_BYTES 1024

// A thread's outermost call of the allocator.
struct open_call {
    // 0 once it has returned.
    __u64 sp;
    __u64 entry;
    __u64 return_address;
    __u64 arguments[2];
    __u64 size;
    __u64 interval;
    __u32 epoch;
    __u8 call;
    __u8 is_sampled;
    __u8 has_released;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __type(key, __u32);
    __type(value, struct open_call);
} open_calls SEC(".maps");

static __always_inline struct open_call* this_threads_call(void) {
    static const struct open_call fresh;
    __u32 key = bpf_get_current_pid_tgid();
    struct open_call* open = bpf_map_lookup_elem(&open_calls, &key);
    if (open) {
        return open;
    }
    bpf_map_update_elem(&open_calls, &key, &fresh, BPF_NOEXIST);
    return bpf_map_lookup_elem(&open_calls, &key);
}

static __always_inline __u64 size_asked_for(struct pt_regs* registers, __u32 call) {
    __u64 first = argument_of(registers, 0);
    __u64 second = argument_of(registers, 1);
    __u64 third = argument_of(registers, 2);
    switch (call) {
        case CALL_MALLOC:
            return first;
        case CALL_CALLOC:
            return first * second;
        case CALL_REALLOCARRAY:
            return second * third;
        case CALL_POSIX_MEMALIGN:
        case CALL_MREMAP:
            return third;
        case CALL_MMAP:
            return IS_ANONYMOUS_MEMORY(third, argument_of(registers, 3)) ? second : 0;
        default:
            return second;
    }
}

// Before the call, as another thread may have the address right after it.
static __always_inline bool release_at_entry(const struct hit* hit, __u32 call) {
    __u64 address = argument_of(hit->registers, 0);
    if (call == CALL_MUNMAP ||
        (call == CALL_MMAP && REPLACES_MAPPINGS(argument_of(hit->registers, 3)))) {
        release_range(hit, address, argument_of(hit->registers, 1));
    }
    return (call == CALL_FREE || call == CALL_REALLOC || call == CALL_REALLOCARRAY) &&
           release_block(hit, address);
}

// Whether the open call has made this one, which then is no allocation of its own.
static __always_inline bool is_nested(const struct open_call* open, __u64 sp, __u64 return_address,
                                      bool sees_returns) {
    if (sp >= open->sp || open->sp - sp > MOST_NESTED_STACK_BYTES) {
        return false;
    }
    return sees_returns ? HAS_LINK_REGISTER || read_word(open->sp) == open->return_address
                        : return_address - open->entry < MOST_WRAPPER_BYTES;
}

// True where `note` is to be sampled now, which is only where returns are not seen.
static __always_inline bool on_entry(const struct hit* hit, const struct probed_process* process,
                                     __u32 call, struct heap_note* note) {
    bool sees_returns = process->stage == STAGE_FOLLOWING;
    bool has_released = sees_returns && release_at_entry(hit, call);
    if (call <= (sees_returns ? CALL_MUNMAP : CALL_MREMAP)) {
        return false;
    }
    struct open_call* open = this_threads_call();
    if (!open) {
        return false;
    }
    __u64 sp = sp_of(hit->registers);
    __u64 return_address = HAS_LINK_REGISTER ? link_of(hit->registers) : read_word(sp);
    if (open->sp && open->epoch == process->epoch) {
        bool was_jumped_to = sp == open->sp && return_address == open->return_address &&
                             pc_of(hit->registers) != open->entry;
        if (was_jumped_to ? !sees_returns : is_nested(open, sp, return_address, sees_returns)) {
            return false;
        }
        if (sees_returns && !was_jumped_to && open->is_sampled) {
            lose(hit->stats, HEAP_RETURN_UNSEEN);
        }
    }
    bool is_sampled = draw(hit, note, size_asked_for(hit->registers, call), 0);
    open->sp = sp;
    open->entry = pc_of(hit->registers);
    open->return_address = return_address;
    open->arguments[0] = argument_of(hit->registers, 0);
    open->arguments[1] = argument_of(hit->registers, 1);
    open->size = note->size;
    open->interval = note->interval;
    open->epoch = process->epoch;
    open->call = call;
    open->is_sampled = is_sampled;
    open->has_released = has_released;
    note->kind = NOTE_UNFOLLOWED;
    return is_sampled && !sees_returns;
}

// True where `note` is to be sampled.
static __always_inline bool on_return(const struct hit* hit, const struct probed_process* process,
                                      __u32 call, struct heap_note* note) {
    __u32 key = bpf_get_current_pid_tgid();
    struct open_call* open = bpf_map_lookup_elem(&open_calls, &key);
    if (!open || process->stage != STAGE_FOLLOWING || open->epoch != process->epoch ||
        open->sp != sp_of(hit->registers)) {
        return false;
    }
    open->sp = 0;
    // Both are read first, as the verifier allows no field to be chosen by a pointer.
    __u64 result = result_of(hit->registers);
    __u64 argument = argument_of(hit->registers, 0);
    barrier_var(result);
    __u64 address = call == CALL_RETURN ? result : argument;
    if (open->has_released && !address && open->size) {
        lose(hit->stats, HEAP_RESIZE_FAILED);
    }
    // Only now, as growing in place often fails.
    if (open->call == CALL_MREMAP && address < -PAGE_BYTES) {
        release_range(hit, open->arguments[0], open->arguments[1]);
        release_range(hit, address, open->size);
    }
    if (!open->is_sampled) {
        return false;
    }
    if (open->call == CALL_POSIX_MEMALIGN) {
        address = (__u32)address ? 0 : read_word(open->arguments[0]);
    }
    note->block.address = address;
    note->size = open->size;
    note->interval = open->interval;
    note->kind = open->call <= CALL_MREMAP ? NOTE_MAPPING : NOTE_BLOCK;
    return address && address != -1ULL &&
           (open->call != CALL_MREMAP || is_anonymous_memory(address));
}
