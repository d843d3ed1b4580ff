#include "record/stack/arch/x86_64/effects.h"

#include <utility>

#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/decoder.h"
#include "record/stack/arch/x86_64/planted_returns.h"
#include "record/stack/arch/x86_64/thread_starts.h"
#include "record/stack/arch/x86_64/written_registers.h"

namespace erecord::x86 {
namespace {

using Flow = Effect::Flow;
using Kind = Move::Kind;

constexpr int32_t kWord = 8;
constexpr uint8_t kR11 = 11;
constexpr size_t kLongestFilling = 128;
// A loop that touches each page of a large frame ends with cmp %r11,%rsp; jne.
constexpr std::string_view kProbeTest = "\x4c\x39\xdc\x75";
constexpr uint64_t kProbeTestBytes = 5;

// A call of the next instruction, which is a pop.
bool takes_own_address(std::string_view code) {
    constexpr std::string_view kCallNext("\xe8\0\0\0\0", 5);
    const auto next =
        code.starts_with(kCallNext) ? decode(code.substr(kCallNext.size())) : std::nullopt;
    return next && next->map == Instruction::Map::kPlain && next->opcode >> 3 == 0x58 >> 3;
}

// Its moves say all that it writes.
void replace_by(Effect& effect, const Move& move) {
    effect.clobbered = 0;
    effect.add(move);
}

void push(Effect& effect, uint8_t number) {
    effect.add({Kind::kStore, number, kRsp, -kWord});
    effect.add({Kind::kAdd, kRsp, kRsp, -kWord});
}

void pop(Effect& effect, uint8_t number) {
    effect.add({Kind::kAdd, kRsp, kRsp, kWord});
    replace_by(effect, {Kind::kLoad, number, kRsp, -kWord});
}

void go(Effect& effect, Flow flow, const Instruction& instruction, uint64_t next) {
    effect.flow = flow;
    if (instruction.opcode != 0xff) {
        effect.target = next + instruction.immediate;
    } else if (instruction.is_relative) {
        effect.way = Effect::Way::kSlot;
        effect.target = next + instruction.displacement;
    } else {
        effect.way = Effect::Way::kComputed;
    }
}

// Of an instruction on whole registers.
void add_moves(Effect& effect, const Instruction& instruction) {
    const uint8_t reg = kDwarfNumbers[instruction.reg];
    const uint8_t rm = kDwarfNumbers[instruction.rm];
    const unsigned operation = instruction.reg & 7;
    if (instruction.is_memory && !instruction.is_based) {
        return;
    }
    const int32_t distance = instruction.displacement;
    switch (instruction.opcode) {
        case 0x89:
            return replace_by(effect, instruction.is_memory ? Move{Kind::kStore, reg, rm, distance}
                                                            : Move{Kind::kAdd, rm, reg});
        case 0x8b:
        case 0x8d: {
            const bool loads = instruction.is_memory && instruction.opcode == 0x8b;
            return replace_by(effect, {loads ? Kind::kLoad : Kind::kAdd, reg, rm, distance});
        }
        case 0x81:
        case 0x83:
            if (const int64_t more = instruction.immediate * (operation == 0 ? 1 : -1);
                !instruction.is_memory && (operation == 0 || operation == 5) &&
                std::in_range<int32_t>(more)) {
                replace_by(effect, {Kind::kAdd, rm, rm, static_cast<int32_t>(more)});
            }
            return;
        default:
            return;
    }
}

void describe_plain(Effect& effect, const Instruction& instruction, uint64_t next) {
    const uint8_t rm = instruction.is_memory ? Move::kNoRegister : kDwarfNumbers[instruction.rm];
    switch (instruction.opcode) {
        case 0x50 ... 0x57:
            return push(effect, rm);
        case 0x58 ... 0x5f:
        case 0x8f:
            return pop(effect, rm);
        case 0x68:
        case 0x6a:
        case 0x9c:
            return push(effect, Move::kNoRegister);
        case 0x9d:
            return pop(effect, Move::kNoRegister);
        case 0xc9:
            effect.add({Kind::kAdd, kRsp, kRbp});
            return pop(effect, kRbp);
        case 0x70 ... 0x7f:
        case 0xe0 ... 0xe3:
            return go(effect, Flow::kBranch, instruction, next);
        case 0xe8:
            return go(effect, Flow::kCall, instruction, next);
        case 0xe9:
        case 0xeb:
            return go(effect, Flow::kJump, instruction, next);
        case 0xc7:
            // xbegin
            return (instruction.reg & 7) == 7 ? go(effect, Flow::kBranch, instruction, next)
                                              : void();
        case 0xff:
            switch (instruction.reg & 7) {
                case 0 ... 1:
                    return;
                case 2:
                    return go(effect, Flow::kCall, instruction, next);
                case 4:
                    return go(effect, Flow::kJump, instruction, next);
                case 6:
                    return push(effect, rm);
                default:
                    effect.flow = Flow::kInvalid;
                    return;
            }
        case 0x90:
            effect.flow = rm == 0 && instruction.prefix != 0xf3 ? Flow::kPadding : Flow::kNext;
            return;
        case 0xc3:
            effect.flow = Flow::kReturn;
            return;
        case 0xcc:
        case 0xf4:
            effect.flow = Flow::kTrap;
            return;
        // Other returns leave the caller a stack pointer that its own code does not show.
        case 0xc2:
        case 0xca ... 0xcb:
        case 0xcf:
            effect.flow = Flow::kInvalid;
            return;
        default:
            return instruction.is_64_bit ? add_moves(effect, instruction) : void();
    }
}

void describe_escaped(Effect& effect, const Instruction& instruction, uint64_t next) {
    switch (instruction.opcode) {
        case 0x0b:
        case 0xb9:
        case 0xff:
            effect.flow = Flow::kTrap;
            return;
        case 0x1f:
            effect.flow = Flow::kPadding;
            return;
        case 0x80 ... 0x8f:
            effect.flow = Flow::kBranch;
            effect.target = next + instruction.immediate;
            return;
        case 0xa0:
        case 0xa8:
            return push(effect, Move::kNoRegister);
        case 0xa1:
        case 0xa9:
            return pop(effect, Move::kNoRegister);
        default:
            return;
    }
}

// For what only the bytes around an instruction tell.
bool describe_idiom(Effect& effect, std::string_view code) {
    switch (code.front()) {
        case '\x00':
            // Zeros fill gaps, and no compiler writes the `add` that two of them spell.
            if (const size_t zeros = code.substr(0, kLongestFilling + 2).find_first_not_of('\0');
                zeros > 1) {
                effect = {
                    .length = static_cast<uint8_t>(zeros == code.npos ? kLongestFilling : zeros),
                    .flow = Flow::kInvalid};
            }
            break;
        case '\x0f':
            effect.flow = is_clone(code) ? Flow::kClone : Flow::kNext;
            break;
        case '\x48':
        case '\xb8':
            if (const size_t bytes = signal_return_bytes(code)) {
                effect = {.length = static_cast<uint8_t>(bytes), .flow = Flow::kInvalid};
            }
            break;
        case '\x4c':
            effect.clobbered |= code.starts_with(kProbeTest) ? 1U << kRsp : 0;
            break;
        case '\xe8':
            if (takes_own_address(code)) {
                push(effect, Move::kNoRegister);
                return true;
            }
            break;
        default:
            break;
    }
    return effect.flow != Flow::kNext;
}

}  // namespace

Effect effect_at(const MachineCode& text, uint64_t address) {
    const std::string_view code = text.from(address);
    const std::optional<Instruction> instruction = decode(code);
    if (!instruction) {
        return {.flow = Flow::kInvalid};
    }
    Effect effect{.length = instruction->length, .clobbered = written_registers(*instruction)};
    const std::string_view before = text.from(address - kProbeTestBytes);
    if (before.starts_with(kProbeTest.front()) && before.starts_with(kProbeTest)) {
        effect.add({Kind::kAdd, kRsp, kR11});
    }
    if (describe_idiom(effect, code)) {
        return effect;
    }
    if (instruction->map == Instruction::Map::kPlain) {
        describe_plain(effect, *instruction, address + effect.length);
    } else if (instruction->map == Instruction::Map::kEscaped) {
        describe_escaped(effect, *instruction, address + effect.length);
    }
    return effect;
}

}  // namespace erecord::x86
