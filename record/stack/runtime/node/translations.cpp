#include "record/stack/runtime/node/translations.h"

#include <array>

#include "format/base/byte_reader.h"

namespace erecord::node {
namespace {

// How many operands each opcode has.
constexpr std::string_view kOperandCounts = "643321343331003311101111111111111111101111121";
enum Opcode : uint8_t {
    kLastInterpretedFrame = 1,
    kLastBuiltinFrame = 3,
    kBegin = 14,
    kBeginWithFeedback,
    // So many instructions are those at the same place in an earlier translation. Each opcode
    // past this one stands for a count itself.
    kRepeat = kOperandCounts.size() - 1,
};

struct Instruction {
    uint8_t opcode = 0;
    std::array<uint64_t, 6> operands{};
};

Instruction read_instruction(ecap::ByteReader& reader) {
    Instruction instruction{reader.u8()};
    if (instruction.opcode > kRepeat) {
        return {kRepeat, {instruction.opcode - kOperandCounts.size()}};
    }
    for (int index = 0; index < kOperandCounts[instruction.opcode] - '0'; ++index) {
        instruction.operands[index] = reader.uleb();
    }
    return instruction;
}

// The lowest bit is the sign, and only the entry of a function is negative.
uint32_t number_of(uint64_t operand) {
    return operand & 1 ? 0 : operand >> 1;
}

}  // namespace

std::optional<std::vector<TranslatedFrame>> read_translation(std::string_view all, size_t start,
                                                             size_t& steps_left) {
    ecap::ByteReader own(all, start);
    const auto [opening, head] = read_instruction(own);
    if (opening != kBegin && opening != kBeginWithFeedback) {
        return std::nullopt;
    }
    ecap::ByteReader earlier(all, start - head[0]);
    read_instruction(earlier);
    std::vector<TranslatedFrame> frames;
    uint64_t repeated = 0;
    for (; frames.size() < number_of(head[2]); --steps_left) {
        Instruction next = repeated == 0 ? read_instruction(own) : Instruction{};
        if (repeated == 0 && next.opcode == kRepeat) {
            repeated = next.operands[0];
        }
        const Instruction in_step = read_instruction(earlier);
        if (repeated != 0) {
            --repeated;
            next = in_step;
        }
        if (!own.ok() || steps_left == 0) {
            return std::nullopt;
        }
        if (next.opcode <= kLastInterpretedFrame) {
            frames.push_back({number_of(next.operands[1]), number_of(next.operands[2]),
                              number_of(next.operands[0])});
        } else if (next.opcode <= kLastBuiltinFrame) {
            frames.push_back({number_of(next.operands[1])});
        }
    }
    return frames;
}

}  // namespace erecord::node
