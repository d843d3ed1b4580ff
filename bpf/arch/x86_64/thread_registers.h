// Reading a thread's registers, and the frame that the kernel builds for a signal.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "bpf/arch/x86_64/machine.h"

#define USER32_CS 0x23
#define FUTEX_CALL 202
#define IS_POLL_CALL(number) ((number) == 7 || (number) == 271)
#define CPU_AREA_START 0xfffffe0000000000ULL
#define CPU_AREA_SHIFT 39
#define UCONTEXT_FPSTATE 224
// The kernel puts the vector registers on top of a signal frame, and the ucontext this far below.
#define FPSTATE_ALIGNMENT 64
#define UCONTEXT_BELOW_FPSTATE 448
#define LEAST_FPSTATE_BYTES 512
#define MOST_FPSTATE_BYTES (11 << 10)

// The saved registers open a perf_event context, in the layout of the ptrace ABI.
#define CONTEXT_PC_WORD 16
#define CONTEXT_SP_WORD 19
#define CONTEXT_PERIOD_WORD 21

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
    unsigned long fsbase;
};

struct pt_regs {
    unsigned long ax, dx, cx, bx, si, di, bp, sp, r8, r9, r10, r11, r12, r13, r14, r15, ip, orig_ax;
};

#pragma clang attribute pop

static __always_inline __u64 pc_of(struct pt_regs* registers) {
    return registers->ip;
}

static __always_inline __u64 sp_of(struct pt_regs* registers) {
    return registers->sp;
}

static __always_inline __u64 bp_of(struct pt_regs* registers) {
    return registers->bp;
}

static __always_inline __u64 link_of(struct pt_regs* registers) {
    return 0;
}

// At a C function's entry, for the first four; and at its return.
#define argument_of(registers, index) \
    ((index) == 0   ? (registers)->di \
     : (index) == 1 ? (registers)->si \
     : (index) == 2 ? (registers)->dx \
                    : (registers)->cx)
#define result_of(registers) ((registers)->ax)

#define THREAD_POINTER_FIELD thread.fsbase
// It points at the control block itself.
#define control_block_at(thread_pointer, robust_list) (thread_pointer)

static __always_inline bool interrupted_kernel(void* context) {
    return ((__s64*)context)[CONTEXT_PC_WORD] < 0;
}

static __always_inline __u64 interrupted_sp(void* context) {
    return ((__u64*)context)[CONTEXT_SP_WORD];
}

static __always_inline __u64 interrupted_link(void* context) {
    return 0;
}

// In an NMI. The kernel's entry code starts on the user's stack or on one of the CPU's, which lie
// here, and has saved no registers yet.
static __always_inline bool is_on_entry_stack(__u64 sp) {
    return (__s64)sp >= 0 || sp >> CPU_AREA_SHIFT == CPU_AREA_START >> CPU_AREA_SHIFT;
}

// Whether the code that runs on a task's own stack serves an interrupt. One from user code does.
#define serves_interrupt(task, is_user_thread) \
    ((is_user_thread) && (__s64)user_registers(task)->orig_ax < 0)

// Its number, for a thread that is in one. Its arguments lie where a function's would.
static __always_inline __s64 system_call_of(struct pt_regs* registers) {
    return registers->orig_ax;
}

// From the CPU's thread pointer to the address of the table of thread-local blocks.
#define THREAD_TABLE_DISTANCE 8
#define MUSL_THREAD_TABLE_DISTANCE 8

// Kernels disagree on the type of `cs`, but it always follows `ip`.
static __always_inline bool is_32_bit(struct pt_regs* registers) {
    __u16 selector = 0;
    if (registers->ip >> 32) {
        return false;
    }
    bpf_probe_read_kernel(&selector, sizeof(selector), &registers->ip + 1);
    return selector == USER32_CS;
}

static __always_inline void save_registers(__u64* saved, struct pt_regs* from) {
    saved[0] = from->ax;
    saved[1] = from->dx;
    saved[2] = from->cx;
    saved[3] = from->bx;
    saved[4] = from->si;
    saved[5] = from->di;
    saved[DWARF_BP] = from->bp;
    saved[DWARF_SP] = from->sp;
    saved[8] = from->r8;
    saved[9] = from->r9;
    saved[10] = from->r10;
    saved[11] = from->r11;
    saved[12] = from->r12;
    saved[13] = from->r13;
    saved[14] = from->r14;
    saved[15] = from->r15;
    saved[DWARF_PC] = from->ip;
}

// The ucontext of the outermost signal on an alternate stack, or 0. The size of the vector
// registers differs between CPUs and threads, but the ucontext points to them.
static __always_inline __u64 find_first_ucontext(__u64 stack_end) {
    __u64 fpstate = (stack_end - LEAST_FPSTATE_BYTES) & -FPSTATE_ALIGNMENT;
#pragma nounroll
    for (int i = 0; i < MOST_FPSTATE_BYTES / FPSTATE_ALIGNMENT; i++) {
        __u64 ucontext = fpstate - UCONTEXT_BELOW_FPSTATE;
        __u64 pointer;
        bpf_probe_read_user(&pointer, sizeof(pointer), (void*)(ucontext + UCONTEXT_FPSTATE));
        if (pointer == fpstate) {
            return ucontext;
        }
        fpstate -= FPSTATE_ALIGNMENT;
    }
    return 0;
}
