// Reading a task on an old kernel, which gives a plain address for it. These stand in for the
// helpers that such a kernel lacks.
#pragma once

#include "bpf/core/kernel_types.h"
#include "bpf/core/shared_globals.h"

// Twice the height of a balanced tree of a million mappings.
#define MOST_AREA_LEVELS 40

#define bpf_get_current_task_btf() ((struct task_struct*)bpf_get_current_task())
#define bpf_find_vma(task, address, note, context, flags) \
    ({                                                    \
        __u64 area = find_area(address);                  \
        area ? note(task, (void*)area, context) : -1;     \
    })

static __always_inline __u64 address_of_user_registers(struct task_struct* task) {
    return (__u64)KERNEL_FIELD(task, stack) + shared.user_registers_offset;
}

static __always_inline struct pt_regs* copy_user_registers(struct task_struct* task, __u32 owner) {
    // Only for the verifier: the lookup cannot fail.
    static struct register_copy spare;
    void* copy = bpf_map_lookup_elem(&register_copies, &owner) ?: &spare;
    bpf_probe_read_kernel(copy, bpf_core_type_size(struct pt_regs),
                          (void*)address_of_user_registers(task));
    return copy;
}

static __always_inline struct pt_regs* user_registers(struct task_struct* task) {
    return copy_user_registers(task, OF_CURRENT_TASK);
}

static __always_inline struct pt_regs* user_registers_of_other(struct task_struct* task) {
    return copy_user_registers(task, OF_OTHER_TASK);
}

// The current task's mapping that holds `address`, or 0. It takes no lock, so it may miss one while
// another thread changes the tree. Verified once.
__noinline __u64 find_area(__u64 address) {
    if (!bpf_core_field_exists(struct mm_struct, mm_rb)) {
        return 0;
    }
    struct rb_node* node = KERNEL_FIELD(bpf_get_current_task_btf(), mm, mm_rb.rb_node);
#pragma nounroll
    for (int level = 0; node && level < MOST_AREA_LEVELS; level++) {
        struct vm_area_struct* area =
            (void*)node - bpf_core_field_offset(struct vm_area_struct, vm_rb);
        if (address < KERNEL_FIELD(area, vm_start)) {
            node = KERNEL_FIELD(node, rb_left);
        } else if (address >= KERNEL_FIELD(area, vm_end)) {
            node = KERNEL_FIELD(node, rb_right);
        } else {
            return (__u64)area;
        }
    }
    return 0;
}
