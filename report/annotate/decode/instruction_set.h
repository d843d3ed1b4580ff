#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ereport {

struct Instruction {
    enum class Flow : uint8_t { kOnward, kJump, kCall };

    uint64_t address = 0;
    uint32_t size = 0;
    Flow flow = Flow::kOnward;
    // As llvm-objdump has it, with single blanks.
    std::string text;
    // Where it jumps or calls to, if its bytes tell.
    std::optional<uint64_t> target;
    // The data that it reaches by a distance from itself.
    std::optional<uint64_t> reference;

    // The number that `text` ends in, as "-0x1c" or "#0x8".
    std::optional<uint64_t> last_number() const;
    void replace_last_number(uint64_t number);
};

// "28", "0x1c" or "-0x1c", and nothing more. A negative one wraps.
std::optional<uint64_t> parse_displacement(std::string_view text);

// What a CPU decides about how its code is read.
struct InstructionSet {
    uint16_t elf_number;  // e_machine
    const char* llvm_target;
    const char* llvm_triple;
    const char* llvm_features;
    // How far to go on after bytes that are no instruction.
    uint32_t alignment;
    bool has_intel_syntax;
    // LLVM's C interface prints distances. This makes addresses of them, and sets the flow.
    void (*resolve)(std::string_view bytes, Instruction& instruction);
};

}  // namespace ereport
