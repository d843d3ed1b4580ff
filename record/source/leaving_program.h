// Inside exec and exit, a sample's registers belong to a program that is no longer in memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "record/model/kernel_symbol.h"

namespace erecord {

// Both are entered within a few frames of the system call.
inline std::span<const uint64_t> outermost_of(std::span<const uint64_t> kernel_frames) {
    return kernel_frames.last(std::min<size_t>(kernel_frames.size(), 8));
}

inline bool leaves_program(const KernelSymbol& function) {
    return function.name.find("execve") != std::string::npos || function.name == "do_exit";
}

}  // namespace erecord
