#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "record/system/clock.h"

namespace erecord {

// As the kernel books it.
struct CpuTime {
    uint64_t user_ns = 0;
    uint64_t kernel_ns = 0;

    // The unit of /proc.
    static uint64_t clock_tick_ns() { return kSecond / ::sysconf(_SC_CLK_TCK); }
    static CpuTime of_clock_ticks(uint64_t user, uint64_t kernel) {
        return {user * clock_tick_ns(), kernel * clock_tick_ns()};
    }

    uint64_t total_ns() const { return user_ns + kernel_ns; }
    CpuTime& operator+=(const CpuTime& other) {
        user_ns += other.user_ns;
        kernel_ns += other.kernel_ns;
        return *this;
    }
    // Neither part falls below 0.
    CpuTime without(const CpuTime& other) const {
        return {user_ns - std::min(user_ns, other.user_ns),
                kernel_ns - std::min(kernel_ns, other.kernel_ns)};
    }
};

// What the targets have used since the reading before.
struct CpuTimeReading {
    CpuTime used;
    // How many counters went into it that are rounded to clock ticks.
    uint32_t rounded_counters = 0;
    // They may have used any amount more.
    bool is_partial = false;
};

}  // namespace erecord
