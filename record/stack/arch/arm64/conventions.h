#pragma once

#include "record/model/kernel_walker.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/rule.h"

namespace erecord::arm64 {

// DWARF's numbers. Instructions have the same, and none for pc.
inline constexpr uint8_t kFp = 29;
inline constexpr uint8_t kLink = 30;
inline constexpr uint8_t kSp = 31;
inline constexpr uint8_t kPc = 32;

inline constexpr int64_t kWord = 8;

// From the stack pointer of a signal's trampoline: where x0 to x30, sp and pc were saved.
inline constexpr uint64_t kSignalRegisters = 312;

// A runtime that makes a thread look as if it had called pushes its link register in so many bytes.
inline constexpr int64_t kInjectedBytes = 16;

extern const Arch kArm64;

// The return address is still in the link register, and the stack has grown by `bytes`.
Rule leaf_frame(int64_t bytes = 0);
// The frame pointer leads to the caller's, and to the return address. The frame ends `bytes` above
// them, which differs between compilers.
Rule linked_frame(int64_t bytes = 2 * kWord);

bool returns_by_link(const Rule& rule);

// As Arch::simplify.
SimpleRule simplify(const Rule& rule);

}  // namespace erecord::arm64
