#include "record/stack/arch/arm64/effects.h"

#include "record/stack/arch/arm64/bits.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/arch/arm64/instructions.h"

namespace erecord::arm64 {
namespace {

using Flow = Effect::Flow;
using Kind = Instruction::Kind;

constexpr uint32_t kNop = 0xd503201f;
static_assert(kNoRegister == Move::kNoRegister);

// A frame too large for an immediate has its size put into one of x9 to x17 first.
bool describe_large_frame(Effect& effect, Bits bits) {
    const uint8_t to = bits.register_or_sp(0);
    if (bits.are(0x52800000, 0x7fe00000) && to >= 9 && to <= 17) {
        effect.add(
            {Move::Kind::kConstant, to, kNoRegister, static_cast<int32_t>(bits.field(5, 16))});
    } else if (bits.are(0x8b206000, 0xbfe0fc00)) {
        effect.add({bits.has(30) ? Move::Kind::kSubtractRegister : Move::Kind::kAddRegister, to,
                    bits.register_or_sp(kBase), bits.register_or_zero(kOperand)});
    }
    return effect.move_count != 0;
}

void describe_transfer(Effect& effect, const Instruction& instruction, Bits bits) {
    const auto kind = instruction.kind == Kind::kLoad ? Move::Kind::kLoad : Move::Kind::kStore;
    const Move first{kind, instruction.first, instruction.base, instruction.offset};
    if (!bits.are(0x28000000, 0x38000000)) {
        return effect.add(first);
    }
    const Move second{kind, instruction.second, instruction.base,
                      static_cast<int32_t>(instruction.offset + kWord)};
    // A load into the base must come last.
    effect.add(first.to == first.base ? second : first);
    effect.add(first.to == first.base ? first : second);
}

void go(Effect& effect, Flow flow, const Instruction& instruction, const MachineCode& text,
        uint64_t address) {
    effect.flow = flow;
    if (instruction.base == kNoRegister) {
        effect.target = address + instruction.offset;
    } else {
        effect.way = ends_stub(word_of(text.from(address - kInstructionBytes)), instruction)
                         ? Effect::Way::kSlot
                         : Effect::Way::kComputed;
    }
}

}  // namespace

Effect effect_at(const MachineCode& text, uint64_t address) {
    const std::string_view code = text.from(address);
    const uint32_t word = word_of(code);
    const Instruction instruction = Instruction::decode(word);
    Effect effect{.length = static_cast<uint8_t>(kInstructionBytes - address % kInstructionBytes)};
    if (effect.length != kInstructionBytes || word == 0 || is_signal_return(code)) {
        effect.flow = Flow::kInvalid;
        return effect;
    }
    switch (instruction.kind) {
        case Kind::kAdd:
            effect.add({Move::Kind::kAdd, instruction.first, instruction.base, instruction.offset});
            break;
        case Kind::kLoad:
        case Kind::kStore:
            describe_transfer(effect, instruction, Bits(word));
            break;
        case Kind::kJump:
        case Kind::kReturn:
            if (instruction.base == kLink) {
                effect.flow = Flow::kReturn;
            } else {
                go(effect, Flow::kJump, instruction, text, address);
            }
            break;
        case Kind::kBranch:
            go(effect, Flow::kBranch, instruction, text, address);
            break;
        case Kind::kCall:
            go(effect, Flow::kCall, instruction, text, address);
            break;
        case Kind::kTrap:
            effect.flow = Flow::kTrap;
            break;
        case Kind::kOther:
            if (word == kNop) {
                effect.flow = Flow::kPadding;
            } else if (word == kSystemCall && is_clone(text.from(address - kInstructionBytes))) {
                effect.flow = Flow::kClone;
            } else if (word == kSystemCall &&
                       runs_thread_and_exits(text.from(address - 2 * kInstructionBytes))) {
                // In musl the next function starts right after it.
                effect.flow = Flow::kTrap;
            } else if (!describe_large_frame(effect, Bits(word))) {
                for (const uint8_t number :
                     {instruction.first, instruction.second, instruction.third}) {
                    effect.clobbered |= number == kNoRegister ? 0 : 1U << number;
                }
            }
    }
    if (instruction.base_step != 0) {
        effect.add({Move::Kind::kAdd, instruction.base, instruction.base, instruction.base_step});
    }
    return effect;
}

}  // namespace erecord::arm64
