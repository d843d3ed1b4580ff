#include "record/stack/runtime/jvm/arm64/jvm_port.h"

#include "format/base/byte_reader.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/unwind/look_ahead.h"

namespace erecord::jvm {
namespace {

using arm64::Instruction;
using arm64::kInstructionBytes;

Conventions conventions_of(uint32_t version) {
    return {.slots = version == 8 ? Slots{.pool_cache = 5, .locals = 6, .bytecode = 7, .last = 8}
                                  : Slots{.pool_cache = 7, .locals = 8, .bytecode = 9, .last = 10},
            .thrower_register = 3,
            .method_register = 12,
            .sender_register = version < 20 ? 13U : 19U,
            .bytecode_register = 22};
}

// A far call first puts its target together, from up to three parts.
std::optional<uint64_t> call_target(TargetMemory& memory, uint64_t pc) {
    constexpr uint64_t kLongestCall = 4 * kInstructionBytes;
    const std::string before = read_bytes(memory, pc - kLongestCall, kLongestCall);
    LookAhead ahead(arm64::kArm64, pc - kLongestCall);
    auto event = AheadEvent::kNone;
    for (uint64_t at = 0; at < kLongestCall; at += kInstructionBytes) {
        ahead.advance(static_cast<int64_t>(pc - kLongestCall + at - ahead.pc()));
        event = ahead.step(ecap::slice(before, at));
    }
    return event == AheadEvent::kCall && pc % kInstructionBytes == 0
               ? std::optional(ahead.target().value_or(0))
               : std::nullopt;
}

// ldr x8, [x28, #offset]; mov sp, x8
std::optional<uint32_t> read_return_barrier(TargetMemory& memory, uint64_t pc) {
    constexpr uint8_t kThreadRegister = 28;
    const std::string code = read_bytes(memory, pc, 2 * kInstructionBytes);
    const Instruction load = Instruction::decode(arm64::word_of(code));
    const Instruction move = Instruction::decode(arm64::word_of(code, 1));
    if (load.kind != Instruction::Kind::kLoad || load.base != kThreadRegister ||
        move.first != arm64::kSp || move.base != load.first) {
        return std::nullopt;
    }
    return load.offset;
}

}  // namespace

const Port kArm64Port{arm64::kArm64, conventions_of, call_target, read_return_barrier};

}  // namespace erecord::jvm
