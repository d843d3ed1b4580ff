// What the first and the last stage of every event do.
#pragma once

#include "bpf/core/deliver.h"
#include "bpf/core/timing.h"
#include "bpf/core/walk.h"

static __always_inline bool begin_with_labels(struct sample* sample, const struct target* target) {
    if (config.labels_stage == LAST_STAGE) {
        return target->first_stage != LAST_STAGE;
    }
    sample->labels = target->labels;
    sample->stage_after_labels = target->first_stage;
    sample->next_stage = config.labels_stage;
    return true;
}

// Readies the sample for the last stage. True where another comes before that. `target`
// may be null.
static __always_inline bool begin_user_stack(struct sample* sample, struct task_struct* task,
                                             const struct target* target) {
    struct pt_regs* registers = user_registers(task);
    begin_walk(sample, task, registers);
    sample->has_jit = target ? target->has_jit : 0;
    sample->own_stacks = target ? target->own_stacks : (struct own_stacks_layout){};
    if (is_32_bit(registers)) {
        sample->header.flags |= SAMPLE_32_BIT;
    } else if (target && is_same_program(target, task)) {
        sample->header.rules_key = target->rules_key;
        if (target->first_stage != LAST_STAGE) {
            sample->next_stage = target->first_stage;
            sample->second_stack.layout = target->interpreter;
            sample->second_stack.family = target->interpreter_family;
            sample->second_stack.thread_pointer = thread_pointer_of(task);
            sample->second_stack.was_forked =
                KERNEL_FIELD(task, group_leader, flags) & PF_FORKNOEXEC;
        }
        return begin_with_labels(sample, target);
    }
    return false;
}

// False where the ring had no room.
static __always_inline bool deliver(struct sample* sample, struct cpu_stats* cpu) {
#ifdef FOR_OLD_KERNELS
    return hand_over(cpu, sample);
#else
    return add_user_frames(sample) ? count_sample(sample, cpu) : hand_over(cpu, sample);
#endif
}
