#pragma once

#include "record/model/kernel_walker.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/rule.h"

namespace erecord::x86 {

// DWARF's numbers in 64-bit code.
inline constexpr uint8_t kRbp = 6;
inline constexpr uint8_t kRsp = 7;
inline constexpr uint8_t kRip = 16;

// By the number that encodes a register.
inline constexpr uint8_t kDwarfNumbers[] = {0, 2, 1,  3,  kRsp, kRbp, 4,  5,
                                            8, 9, 10, 11, 12,   13,   14, 15};

// In a ucontext.
inline constexpr int64_t kUcontextSp = 160;

extern const Arch kX86_64;
extern const Arch kI386;

// The return address lies `bytes` above the stack pointer.
Rule sized_frame(const Arch& arch, uint64_t bytes, bool saves_bp = false);
Rule linked_frame(const Arch& arch);

// As Arch::simplify, for 64-bit code.
SimpleRule simplify(const Rule& rule);

}  // namespace erecord::x86
