#pragma once

#include <cstdint>

#include "record/process/address_space.h"

namespace erecord {

// Something that the kernel reported of a process, which may or may not be a target.
struct ProcessEvent {
    enum class Kind {
        kFork,
        kThreadStart,
        kThreadEnd,
        kExec,
        kMap,
        // Kernel code in `range` came or went.
        kKernelCode,
        // Events from this time on may be missing.
        kGap,
    };

    Kind kind = Kind::kGap;
    uint64_t time_ns = 0;
    uint32_t pid = 0;
    uint32_t parent_pid = 0;
    MappedRange range;
};

}  // namespace erecord
