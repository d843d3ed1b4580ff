// Reading a thread's registers, and the frame that the kernel builds for a signal.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "bpf/arch/arm64/machine.h"

#define STATE_IS_32_BIT 0x10
#define FUTEX_CALL 98
#define IS_POLL_CALL(number) ((number) == 73)
// Of the count of reasons not to preempt: an NMI, an interrupt, or a softirq that is being served.
#define SERVING_INTERRUPT 0xff0100
// On top of a signal's frame lie a frame pointer and a return address.
#define SIGNAL_FRAME_BYTES (4688 + 16)
#define SIGNAL_FIRST_RECORD 592
#define VECTORS_MAGIC 0x46508001
#define MUSL_CONTROL_BLOCK_BYTES 200

// The saved registers open a perf_event context, in the layout of the ptrace ABI.
#define CONTEXT_SP_WORD 31
#define CONTEXT_PC_WORD 32
#define CONTEXT_PERIOD_WORD 34

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};

struct pt_regs {
    __u64 regs[31];
    __u64 sp, pc, pstate;
    __s32 syscallno;
};

struct thread_info {
    __u64 preempt_count;
};

#pragma clang attribute pop

static __always_inline __u64 pc_of(struct pt_regs* registers) {
    return registers->pc;
}

static __always_inline __u64 sp_of(struct pt_regs* registers) {
    return registers->sp;
}

static __always_inline __u64 bp_of(struct pt_regs* registers) {
    return registers->regs[DWARF_BP];
}

static __always_inline __u64 link_of(struct pt_regs* registers) {
    return registers->regs[DWARF_RETURN];
}

// At a C function's entry, and at its return.
#define argument_of(registers, index) ((registers)->regs[index])
#define result_of(registers) ((registers)->regs[0])

#define THREAD_POINTER_FIELD thread.uw.tp_value

// The kernel's copy of the register is as old as the thread's last pause, so a new program's is 0.
// glibc tells the kernel where its list is before any other code runs.
static __always_inline __u64 control_block_at(__u64 thread_pointer, __u64 list) {
    __u64 below = thread_pointer - MUSL_CONTROL_BLOCK_BYTES;
    if (list && list - below >= MUSL_CONTROL_BLOCK_BYTES) {
        return list - GLIBC_ROBUST_LIST;
    }
    return (__s64)below > 0 ? below : 0;
}

static __always_inline bool interrupted_kernel(void* context) {
    return ((__s64*)context)[CONTEXT_PC_WORD] < 0;
}

static __always_inline __u64 interrupted_sp(void* context) {
    return ((__u64*)context)[CONTEXT_SP_WORD];
}

static __always_inline __u64 interrupted_link(void* context) {
    return ((__u64*)context)[DWARF_RETURN];
}

// Its entry code masks every kind of interrupt.
static __always_inline bool is_on_entry_stack(__u64 sp) {
    return false;
}

// Whether the code that runs on a task's own stack serves an interrupt. A task opens with that.
#define serves_interrupt(task, is_user_thread) \
    ((BPF_CORE_READ((struct thread_info*)(task), preempt_count) & SERVING_INTERRUPT) != 0)

// Its number, for a thread that is in one. Its arguments lie where a function's would.
static __always_inline __s64 system_call_of(struct pt_regs* registers) {
    return registers->syscallno;
}

// From the CPU's thread pointer to the address of the table of thread-local blocks.
#define THREAD_TABLE_DISTANCE 0
#define MUSL_THREAD_TABLE_DISTANCE (-8)

static __always_inline bool is_32_bit(struct pt_regs* registers) {
    return registers->pstate & STATE_IS_32_BIT;
}

// They lie in the order of their DWARF numbers.
static __always_inline void save_registers(__u64* saved, struct pt_regs* from) {
    bpf_probe_read_kernel(saved, DWARF_REGISTERS * sizeof(__u64), from);
}

// The frame of the outermost signal on an alternate stack, or 0. It is larger only where a thread
// uses vectors of more than 512 bits, or matrices.
static __always_inline __u64 find_first_ucontext(__u64 stack_end) {
    __u64 frame = (stack_end & -16ULL) - SIGNAL_FRAME_BYTES;
    __u32 magic;
    bpf_probe_read_user(&magic, sizeof(magic), (void*)(frame + SIGNAL_FIRST_RECORD));
    return magic == VECTORS_MAGIC ? frame : 0;
}
