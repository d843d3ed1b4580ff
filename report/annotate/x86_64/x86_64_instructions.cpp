#include "report/annotate/x86_64/x86_64_instructions.h"

#include <elf.h>

namespace ereport::x86_64 {
namespace {

// Prefixes such as `notrack` are words before the mnemonic.
Instruction::Flow flow_of(std::string_view text) {
    for (size_t word = 0;; ++word) {
        const std::string_view rest = text.substr(word);
        if (rest.starts_with("call")) {
            return Instruction::Flow::kCall;
        }
        if (rest.starts_with('j') || rest.starts_with("loop") || rest.starts_with("xbegin")) {
            return Instruction::Flow::kJump;
        }
        if (word = text.find(' ', word); word == text.npos) {
            return Instruction::Flow::kOnward;
        }
    }
}

// Of "-0x1c(%rip)" or "[rip - 0x1c]".
std::optional<uint64_t> distance_from_rip(std::string_view text) {
    if (const size_t end = text.find("(%rip)"); end != text.npos) {
        const size_t start = text.find_last_of(" *:", end) + 1;
        return start == end ? 0 : parse_displacement(text.substr(start, end - start));
    }
    const size_t start = text.find("[rip");
    if (start == text.npos) {
        return std::nullopt;
    }
    const std::string_view inside = text.substr(start, text.find(']', start) - start);
    const uint64_t distance = parse_displacement(inside.substr(inside.rfind(' ') + 1)).value_or(0);
    return inside.find('-') != inside.npos ? -distance : distance;
}

void resolve(std::string_view /*bytes*/, Instruction& instruction) {
    const uint64_t next = instruction.address + instruction.size;
    instruction.flow = flow_of(instruction.text);
    if (const std::optional<uint64_t> distance = distance_from_rip(instruction.text)) {
        instruction.reference = next + *distance;
    }
    const std::optional<uint64_t> distance = instruction.last_number();
    if (distance && instruction.flow != Instruction::Flow::kOnward) {
        instruction.target = next + *distance;
        instruction.replace_last_number(next + *distance);
    }
}

}  // namespace

constexpr InstructionSet kInstructions{.elf_number = EM_X86_64,
                                       .llvm_target = "X86",
                                       .llvm_triple = "x86_64-linux-gnu",
                                       .llvm_features = "",
                                       .alignment = 1,
                                       .has_intel_syntax = true,
                                       .resolve = resolve};

}  // namespace ereport::x86_64
