// What in_kernel.h and the kernel's helpers give to a walker, where the recorder runs it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/cdefs.h>

#include "bpf/core/walker_host.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): it is libbpf's name.
#define __noinline static __attribute__((unused))
#define barrier_var(variable) (void)(variable)

extern _Thread_local struct walker_host* this_host;

#define config (*this_host->settings)

static __always_inline struct sample* this_cpu_sample(void) {
    return this_host->sample;
}

bool read_user(void* to, __u64 bytes, __u64 address);
long read_user_text(void* to, __u64 most, __u64 address);
void read_saved_registers(__u64* to, __u64 first, __u64 count);
void store_for_later(__u64* place, __u64 word);
