// What the arguments of a system call tell of a wait, and its stack does not.
#pragma once

#include "bpf/core/maps.h"

#define FUTEX_OPERATION_MASK 0x7f
#define PLAIN_FUTEX_WAIT 0
// In the C library's mutexes and in most others: locked, and wanted.
#define CONTENDED 2
#define FILE_KIND_MASK 0170000
#define SOCKET_FILE 0140000
#define LISTENING 10
// The second may be a runtime's own, by which it interrupts the wait.
#define MOST_POLLED_FOR_ONE 2

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct fdtable {
    unsigned int max_fds;
    struct file** fd;
};

struct files_struct {
    struct fdtable* fdt;
};

struct sock_common {
    unsigned char skc_state;
};

struct socket {
    struct sock* sk;
};

// NOLINTBEGIN(bugprone-reserved-identifier): CO-RE ignores the suffixes
struct task_struct___files {
    struct files_struct* files;
};

struct file___socket {
    void* private_data;
};

struct inode___kind {
    unsigned short i_mode;
};
// NOLINTEND(bugprone-reserved-identifier)

#pragma clang attribute pop

// The word that a thread is waiting on, or 0.
static __always_inline __u64 futex_of(struct pt_regs* registers) {
    return system_call_of(registers) == FUTEX_CALL ? argument_of(registers, 0) & ADDRESS_MASK : 0;
}

// Of the current thread. Verified once.
__noinline int polls_connection(__u64 first_entry) {
    struct fdtable* table =
        BPF_CORE_READ((struct task_struct___files*)bpf_get_current_task(), files, fdt);
    __u32 descriptor = 0;
    struct file* file = NULL;
    if (!read_user(&descriptor, sizeof(descriptor), first_entry) ||
        descriptor >= BPF_CORE_READ(table, max_fds)) {
        return false;
    }
    bpf_probe_read_kernel(&file, sizeof(__u64), BPF_CORE_READ(table, fd) + descriptor);
    struct inode___kind* inode = (void*)BPF_CORE_READ(file, f_inode);
    if ((BPF_CORE_READ(inode, i_mode) & FILE_KIND_MASK) != SOCKET_FILE) {
        return false;
    }
    struct socket* socket = BPF_CORE_READ((struct file___socket*)file, private_data);
    struct sock_common* common = (void*)BPF_CORE_READ(socket, sk);
    return BPF_CORE_READ(common, skc_state) != LISTENING;
}

// The C library may have no names where the report is made.
static __always_inline __u8 mutex_flag(struct pt_regs* registers) {
    return futex_of(registers) &&
                   (argument_of(registers, 1) & FUTEX_OPERATION_MASK) == PLAIN_FUTEX_WAIT &&
                   (__u32)argument_of(registers, 2) == CONTENDED
               ? SAMPLE_ON_MUTEX
               : 0;
}

// A client that has a timeout polls for its answer, as an idle server does for work.
static __always_inline __u8 connection_flag(struct pt_regs* registers) {
    return IS_POLL_CALL(system_call_of(registers)) &&
                   (__u32)argument_of(registers, 1) - 1 < MOST_POLLED_FOR_ONE &&
                   polls_connection(argument_of(registers, 0))
               ? SAMPLE_ON_CONNECTION
               : 0;
}
