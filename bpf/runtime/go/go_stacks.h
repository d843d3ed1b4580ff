// Go's answers to bpf/core/own_stacks.h.
#pragma once

#include "bpf/core/other_stacks.h"
#include "bpf/core/walk.h"
#include "bpf/runtime/go/goroutine.h"

#define GOROUTINE_STACK_ALIGNMENT 2048
// Go's system stack is in use this far at most, unless C on it has called into Go.
#define IDLE_SYSTEM_STACK_BYTES 128
// More than the frame of any function that calls the vDSO.
#define VDSO_FRAME_BYTES 128

// A goroutine opens with its stack's bounds.
static __always_inline __u64 guess_own_stack_end(struct task_struct* task, __u64 sp) {
    __u64 bounds[2];
    if (!read_user(bounds, sizeof(bounds), goroutine_register(user_registers(task)))) {
        return 0;
    }
    __u64 size = bounds[1] - bounds[0];
    bool plausible = bounds[0] % GOROUTINE_STACK_ALIGNMENT == 0 && (size & (size - 1)) == 0 &&
                     size >= GOROUTINE_STACK_ALIGNMENT && sp - bounds[0] < size;
    return plausible ? bounds[1] : 0;
}

static __always_inline enum detour_result take_detour(struct sample* sample, __u32 detour,
                                                      __u64 argument, struct detour_end* end) {
    const struct go_layout* go = go_of(sample);
    if (detour == DETOUR_BY_DEPTH) {
        // With a link register, the goroutine comes first, at the bottom of the system stack.
        __u64 slot = sample->walk.sp + (HAS_LINK_REGISTER ? sizeof(__u64) : argument);
        __u64 goroutine = HAS_LINK_REGISTER ? sample->walk.sp : slot + sizeof(__u64);
        __u64 depth = read_stack(sample, slot);
        __u64 stack_end = read_word(read_stack(sample, goroutine) + sizeof(__u64));
        end->sp = depth && stack_end ? stack_end - depth : 0;
    } else if (go->running_offset) {
        sample->walk.window_bytes = 0;
        enum goroutine_search found = find_goroutine(go->thread_offset, go->running_offset);
        if (detour == DETOUR_TO_GROW && found == GOROUTINE_NONE) {
            return DETOUR_AT_ROOT;
        }
        end->sp = is_found(found) ? saved_sp_of(found_goroutine(sample)) : 0;
        end->pc = found_goroutine(sample)->saved_pc;
        end->link = saved_link_of(found_goroutine(sample), go);
    }
    return detour == DETOUR_TO_GROW ? DETOUR_AT_CALLER : DETOUR_AT_FRAME;
}

static __always_inline int find_own_stack(struct sample* sample, __u64 guessed_end) {
    const struct go_layout* go = go_of(sample);
    const struct goroutine* goroutine = found_goroutine(sample);
    enum goroutine_search found = GOROUTINE_UNREADABLE;
    if (go->running_offset) {
        found = find_goroutine(go->thread_offset, go->running_offset);
    } else if (guessed_end && is_found(find_goroutine(0, 0)) &&
               goroutine->stack_end == guessed_end) {
        // It is in a shared library or a new process.
        found = GOROUTINE_CURRENT;
    }
    __u64* words = sample->copy.runtime_words;
    if (!is_found(found)) {
        words[GOROUTINE_SP] = words[GOROUTINE_PC] = 0;
        words[GOROUTINE_STACK_END] = found == GOROUTINE_NONE ? NO_GOROUTINE : 0;
        return 0;
    }
    words[GOROUTINE_SP] = saved_sp_of(goroutine);
    words[GOROUTINE_PC] = goroutine->saved_pc;
    words[GOROUTINE_STACK_END] = goroutine->stack_end;
    words[GOROUTINE_LINK] = saved_link_of(goroutine, go);
    return found;
}

static __always_inline __u64 found_stack_end(struct sample* sample, __u64 sp) {
    const struct goroutine* goroutine = found_goroutine(sample);
    return is_on_stack_of(goroutine, sp) ? goroutine->stack_end : 0;
}

static __always_inline void add_calling_c_stack(struct sample* sample) {
    struct goroutine* system = found_goroutine(sample);
    if (read_user(system, sizeof(*system), read_word(system->machine)) &&
        system->stack_end - system->saved_sp > IDLE_SYSTEM_STACK_BYTES) {
        // Go's own bounds of a C thread's stack may be a guess.
        add_rest_of_stack(system->saved_sp, system->saved_sp);
    }
}

static __always_inline void add_goroutine_stack(struct sample* sample, bool was_left) {
    const struct goroutine* goroutine = found_goroutine(sample);
    // A walk that has come from there is still to return to it.
    __u64 start = sp_of(user_registers(bpf_get_current_task_btf()));
    if (was_left) {
        start = goroutine->saved_sp;
    } else if (go_of(sample)->vdso_offset && !is_on_stack_of(goroutine, start)) {
        start = read_word(goroutine->machine + go_of(sample)->vdso_offset) - VDSO_FRAME_BYTES;
    }
    if (!is_on_stack_of(goroutine, start)) {
        __u64 size = goroutine->stack_end - goroutine->stack_start;
        start = goroutine->stack_end - (size < BLIND_COPY_BYTES ? size : BLIND_COPY_BYTES);
    }
    add_stack(start, goroutine->stack_end);
}

static __always_inline void copy_own_stacks(struct sample* sample, int found,
                                            bool is_on_main_stack) {
    const struct go_layout* go = go_of(sample);
    struct stack_copy* copy = &sample->copy;
    __u64 end = found_stack_end(sample, copy->registers[DWARF_SP]);
    if (end) {
        copy->bytes = end - copy->address;
        if (go->has_cgo || !go->running_offset) {
            add_calling_c_stack(sample);
        }
        return;
    }
    // Without C, system stacks are small and lie in the heap, where nothing shows their end.
    if (!go->has_cgo && !is_on_main_stack && copy->bytes > BLIND_COPY_BYTES) {
        copy->bytes = BLIND_COPY_BYTES;
    }
    add_goroutine_stack(sample, found == GOROUTINE_LEFT);
}
