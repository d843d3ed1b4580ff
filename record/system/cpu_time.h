#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>

#include "format/base/time_units.h"

namespace erecord {

// That of all of another process's threads. 0 where there is no such process.
inline uint64_t cpu_time_ns(uint32_t pid) {
    clockid_t clock = 0;
    timespec time{};
    return ::clock_getcpuclockid(static_cast<pid_t>(pid), &clock) == 0 &&
                   ::clock_gettime(clock, &time) == 0
               ? time.tv_sec * ecap::kSecond + time.tv_nsec
               : 0;
}

}  // namespace erecord
