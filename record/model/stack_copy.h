#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace erecord {

// How far a JIT's checks may run before its prologue, or after its epilogue.
inline constexpr size_t kCodeReachBytes = 48;

// No CPU numbers those that an unwinder needs any higher.
inline constexpr unsigned kMostRegisters = 40;

enum class StackKind : uint8_t {
    kUnknown,
    // The one that the thread was born with, or its alternate signal stack.
    kOfThread,
    kOther,
};

// What a runtime's BPF half found out about the thread. All zero where there is none.
using RuntimeWords = std::array<uint64_t, 4>;

// A thread's registers and stack bytes, from which the recorder walks on.
struct StackCopy {
    // By the DWARF numbers of the machine, also for a 32-bit program.
    std::span<const uint64_t> registers;
    // Otherwise only pc, sp and bp are known, and a link register unless it is 0.
    bool has_all_registers = true;
    // Otherwise it is a return address.
    bool pc_is_exact = true;
    StackKind kind = StackKind::kUnknown;

    uint64_t address = 0;
    std::span<const std::byte> bytes;
    // Left out of `bytes`.
    uint64_t gap_address = 0;
    uint64_t gap_bytes = 0;

    RuntimeWords runtime_words{};
    // For a process with a JIT, kCodeReachBytes on either side of pc.
    std::string_view code;
};

// A register as perf events number it, and as DWARF does.
struct PerfRegister {
    uint8_t perf_number;
    uint8_t dwarf_number;
};

// What a source must know of the CPU to make a StackCopy of a perf sample.
struct SampledRegisters {
    // By their perf number.
    std::span<const PerfRegister> all;
    unsigned sp = 0;
};

}  // namespace erecord
