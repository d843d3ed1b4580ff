#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace erecord::x86 {

inline constexpr size_t kLongestInstruction = 15;

// The shape of a 64-bit instruction. Registers go by the numbers that encode them.
struct Instruction {
    enum class Map : uint8_t { kPlain, kEscaped, kOther };

    uint8_t length = 0;
    // kEscaped follows 0F. kOther is any longer opcode, and all of AVX.
    Map map = Map::kPlain;
    uint8_t opcode = 0;
    bool is_64_bit = false;
    // ModRM's middle field, which some opcodes use to tell operations apart.
    uint8_t reg = 0;
    // The other operand: a register, that of the opcode's low bits, or the base of an address.
    uint8_t rm = 0;
    bool is_memory = false;
    // The address is `rm` plus `displacement`, and nothing else.
    bool is_based = false;
    int32_t displacement = 0;
    int64_t immediate = 0;
};

// Empty for one that is cut short or not valid.
std::optional<Instruction> decode(std::string_view code);

}  // namespace erecord::x86
