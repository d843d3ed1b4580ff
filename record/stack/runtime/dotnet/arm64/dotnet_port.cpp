#include "record/stack/runtime/dotnet/arm64/dotnet_port.h"

#include <elf.h>

#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/arch/arm64/inferred_rules.h"
#include "record/stack/runtime/dotnet/reads.h"

// Every method links the frame pointer, and its funclets run with that one. So all that a function
// has to tell is where its prologue does so, and `unwind_info` is its code up to there.
namespace erecord::dotnet {
namespace {

using namespace std::string_view_literals;
using arm64::Instruction;
using arm64::kInstructionBytes;
using Kind = Instruction::Kind;

constexpr size_t kMostPrologueBytes = 256;
// Enough to restore every register, and then to make a tail call.
constexpr uint32_t kMostEpilogueBytes = 96;

constexpr FrameShape kLinked{
    .above_sp = FrameShape::kNoSize, .above_bp = arm64::kWord, .saved_bp = arm64::kWord};
constexpr FrameShape kUnlinked{.is_in_link_register = true};

Instruction instruction_at(std::string_view code, size_t offset) {
    return Instruction::decode(arm64::word_of(code.substr(offset)));
}

// An entry holds its function's length itself, or else leads to a record that opens with that.
std::optional<uint64_t> read_length(TargetMemory& memory, uint64_t base, uint32_t entry) {
    if (entry % 4 != 0) {
        return (entry >> 2 & 0x7ff) * kInstructionBytes;
    }
    const std::optional<uint32_t> header = memory.load<uint32_t>(base + entry);
    return header ? std::optional((*header & 0x3ffff) * kInstructionBytes) : std::nullopt;
}

std::optional<Function> read_function(TargetMemory& memory, uint64_t base, std::string_view entry) {
    const uint64_t start = base + field<uint32_t>(entry, 0);
    const uint64_t length =
        entry.size() < 8 ? 0 : read_length(memory, base, field<uint32_t>(entry, 4)).value_or(0);
    const std::string code = memory.read(start, std::min(length, kMostPrologueBytes));
    if (length == 0 || code.size() != std::min(length, kMostPrologueBytes)) {
        return std::nullopt;
    }
    for (size_t at = 0; at < code.size(); at += kInstructionBytes) {
        const Instruction next = instruction_at(code, at);
        if (next.kind == Kind::kAdd && next.first == arm64::kFp && next.base == arm64::kSp) {
            return Function{start, start + length, code.substr(0, at + kInstructionBytes)};
        }
    }
    return Function{start, start + length};
}

// Nothing jumps into an epilogue.
bool has_popped_frame(std::string_view up_to_pc) {
    for (size_t at = up_to_pc.size(); at >= 2 * kInstructionBytes; at -= kInstructionBytes) {
        const Instruction before = instruction_at(up_to_pc, at - 2 * kInstructionBytes);
        if (before.kind == Kind::kLoad && before.first == arm64::kFp) {
            return true;
        }
        if (before.kind > Kind::kStore) {
            break;
        }
    }
    return false;
}

std::optional<FrameShape> shape_at(const Function& function, uint64_t pc,
                                   std::string_view instructions) {
    return pc - function.start < function.unwind_info.size() || has_popped_frame(instructions)
               ? kUnlinked
               : kLinked;
}

}  // namespace

const Port kArm64Port{
    .elf_machine = EM_AARCH64,
    // Earlier ones do not describe the fields that come after a mutex, which is larger here.
    .first_version = 10,
    .entry_bytes = 8,
    .most_stub_words = 0,
    .lead_bytes = kMostEpilogueBytes,
    .barrier_page_start = "\xc0\x03\x5f\xd6"sv,
    .read_function = read_function,
    .shape_at = shape_at,
    .has_methods_bp = [](const Function&, uint64_t, std::string_view) { return true; },
    .return_to = arm64::return_from_generated};

}  // namespace erecord::dotnet
