// Lists the threads that are asleep, for waits that began before the recording did and for long
// ones that were passed over.
#pragma once

#include "bpf/core/sample.h"
#include "bpf/event/waits/system_calls.h"
#include "bpf/event/waits/wait_wire.h"

#define TASK_SLEEPING_STATES 0x7

// Not the CPU's scratch space, as a switch may interrupt the iterator.
struct sleeper sleeper;

SEC("iter/task")
int list_sleepers(struct bpf_iter__task* context) {
    struct task_struct* task = context->task;
    if (!task || !has_user_stack(task) || !(state_of(task) & TASK_SLEEPING_STATES)) {
        return 0;
    }
    __u32 pid = pid_of(task);
    if (!pid || (config.mode == TARGET_PIDS && !find_target(task, pid))) {
        return 0;
    }
    struct pt_regs* registers = user_registers_of_other(task);
    describe_task(&sleeper.header, task, pid, config.started_ns);
    sleeper.header.flags =
        SAMPLE_UNFINISHED | mutex_flag(registers) | (is_32_bit(registers) ? SAMPLE_32_BIT : 0);
    sleeper.header.type = RECORD_COPY;
    long bytes = bpf_get_task_stack(task, sleeper.kernel_frames, sizeof(sleeper.kernel_frames), 0);
    sleeper.header.kernel_frames = bytes > 0 ? (__u64)bytes / sizeof(__u64) : 0;
    save_registers(sleeper.copy.registers, registers);
    sleeper.lock = futex_of(registers);
    sleeper.waiter_key = KERNEL_FIELD(task, pid);
    sleeper.main_stack_end = KERNEL_FIELD(task, mm, start_stack);
    sleeper.thread_stack_end = thread_pointer_of(task);
    bpf_seq_write(context->meta->seq, &sleeper, sizeof(sleeper));
    return 0;
}
