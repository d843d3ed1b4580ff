#include "report/annotate/arm64/arm64_instructions.h"

#include <elf.h>

#include <algorithm>

#include "format/base/byte_reader.h"

namespace ereport::arm64 {
namespace {

using Flow = Instruction::Flow;

enum class Operand : uint8_t { kRegister, kCode, kData, kPage };

struct Encoding {
    uint32_t mask;
    uint32_t bits;
    Flow flow;
    Operand last_operand;
};

constexpr Encoding kEncodings[] = {
    {0xfc000000, 0x94000000, Flow::kCall, Operand::kCode},      // bl
    {0xfc000000, 0x14000000, Flow::kJump, Operand::kCode},      // b
    {0xff000000, 0x54000000, Flow::kJump, Operand::kCode},      // b.cond
    {0x7c000000, 0x34000000, Flow::kJump, Operand::kCode},      // cbz, cbnz, tbz, tbnz
    {0xfeff0000, 0xd63f0000, Flow::kCall, Operand::kRegister},  // blr, also with a key
    {0xfeff0000, 0xd61f0000, Flow::kJump, Operand::kRegister},  // br, likewise
    {0x3b000000, 0x18000000, Flow::kOnward, Operand::kData},    // a load of a literal
    {0x9f000000, 0x10000000, Flow::kOnward, Operand::kData},    // adr
    {0x9f000000, 0x90000000, Flow::kOnward, Operand::kPage},    // adrp
};

void resolve(std::string_view bytes, Instruction& instruction) {
    constexpr uint64_t kWithinPage = 0xfff;
    const uint32_t word = ecap::ByteReader(bytes).u32();
    const auto* encoding = std::ranges::find_if(
        kEncodings, [&](const Encoding& known) { return (word & known.mask) == known.bits; });
    if (encoding == std::end(kEncodings)) {
        return;
    }
    instruction.flow = encoding->flow;
    const Operand operand = encoding->last_operand;
    const std::optional<uint64_t> distance = instruction.last_number();
    if (!distance || operand == Operand::kRegister) {
        return;
    }
    const uint64_t address =
        (instruction.address & ~(operand == Operand::kPage ? kWithinPage : 0)) + *distance;
    instruction.replace_last_number(address);
    // What lies at the start of a page is not what the code is after.
    if (operand != Operand::kPage) {
        (operand == Operand::kCode ? instruction.target : instruction.reference) = address;
    }
}

}  // namespace

constexpr InstructionSet kInstructions{.elf_number = EM_AARCH64,
                                       .llvm_target = "AArch64",
                                       .llvm_triple = "aarch64-linux-gnu",
                                       .llvm_features = "+all",
                                       .alignment = 4,
                                       .has_intel_syntax = false,
                                       .resolve = resolve};

}  // namespace ereport::arm64
