// A copy of one stack would end where the thread switched to it, so the stack that it came from
// goes along: the one that a signal interrupted, or one that a runtime keeps.
#pragma once

#include "bpf/core/stack_ends.h"

// Widens the copy to hold [start, end) too, or as much as fits. The whole pages in between become
// its gap. `end` is 0 where it is not known.
static __always_inline void add_to_copy(struct stack_copy* copy, __u64 start, __u64 end) {
    // The gap may leave most of a page on either side.
    __s64 room = config.copy_limit_bytes - 2 * PAGE_BYTES - copy->bytes;
    if (copy->gap_bytes || room <= 0) {
        return;
    }
    __u64 wanted = end ? end - start : BLIND_COPY_BYTES;
    end = start + (wanted < (__u64)room ? wanted : room);
    __u64 own_start = copy->address;
    __u64 own_end = own_start + copy->bytes;
    bool is_below = start < own_start;
    __u64 gap_start = ((is_below ? end : own_end) + PAGE_BYTES - 1) & -PAGE_BYTES;
    __u64 gap_end = (is_below ? own_start : start) & -PAGE_BYTES;
    copy->gap_address = gap_start;
    copy->gap_bytes = gap_end > gap_start ? gap_end - gap_start : 0;
    copy->address = is_below ? start : own_start;
    copy->bytes = (end > own_end ? end : own_end) - copy->address - copy->gap_bytes;
}

// Shortens the copy to `most` bytes, and keeps its leaf end whichever stack lies lower.
static __always_inline void cut_copy(struct stack_copy* copy, __u64 most) {
    __u64 leaf = copy->registers[DWARF_SP] - RED_ZONE_BYTES;
    __u64 bytes = copy->bytes - (leaf - copy->address);
    if (leaf >= copy->gap_address) {
        bytes += copy->gap_bytes;
        copy->gap_bytes = 0;
    }
    copy->address = leaf;
    copy->bytes = bytes < most ? bytes : most;
}

// `end` is 0 where it is not known. Verified once.
__noinline int add_stack(__u64 start, __u64 end) {
    struct sample* sample = this_cpu_sample();
    if (sample) {
        add_to_copy(&sample->copy, start, end);
    }
    return 0;
}

static __always_inline void add_rest_of_stack(__u64 start, __u64 sp) {
    add_stack(start, confirm_stack_end(sp, find_stack_end(bpf_get_current_task_btf(), sp), 0));
}

// The stack pointer that the outermost signal on an alternate stack interrupted, or 0. Verified
// once.
__noinline __u64 find_interrupted_sp(__u64 stack_end) {
    __u64 ucontext = find_first_ucontext(stack_end);
    return ucontext ? read_word(ucontext + UCONTEXT_SP) : 0;
}

static __always_inline void add_interrupted_stack(struct sample* sample, __u64 handler_end,
                                                  bool has_own_stack) {
    sample->copy.bytes = handler_end - sample->copy.address;
    sample->copy.gap_bytes = 0;
    __u64 sp = find_interrupted_sp(handler_end);
    __u64 own_end = has_own_stack ? found_stack_end(sample, sp) : 0;
    if (own_end) {
        add_stack(sp, own_end);
    } else if (sp) {
        add_rest_of_stack(sp - RED_ZONE_BYTES, sp);
    }
}

// `end` is that of the copied stack, or 0. Verified once.
__noinline int add_other_stacks(__u64 end) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return 0;
    }
    struct task_struct* task = bpf_get_current_task_btf();
    struct stack_copy* copy = &sample->copy;
    __u64 sp = copy->registers[DWARF_SP];
    bool is_in_handler = sp - KERNEL_FIELD(task, sas_ss_sp) < KERNEL_FIELD(task, sas_ss_size);
    bool is_main = end == KERNEL_FIELD(task, mm, start_stack);
    bool is_under_control_block = end == thread_pointer_of(task);
    copy->stack_kind =
        is_in_handler || is_main ||
                (is_under_control_block && KERNEL_FIELD(task, pid) != KERNEL_FIELD(task, tgid))
            ? STACK_OF_THREAD
            : STACK_OTHER;
    int found =
        find_own_stack(sample, is_main || is_under_control_block || is_in_handler ? 0 : end);
    if (is_in_handler) {
        add_interrupted_stack(
            sample, KERNEL_FIELD(task, sas_ss_sp) + KERNEL_FIELD(task, sas_ss_size), found);
    } else if (found) {
        copy_own_stacks(sample, found, is_main);
    }
    return 0;
}
