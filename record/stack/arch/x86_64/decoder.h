#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace erecord::x86 {

inline constexpr size_t kLongestInstruction = 15;

// The shape of a 64-bit instruction. Registers go by the numbers that encode them.
struct Instruction {
    // kEscaped follows 0F. The next three are AVX's form of it, 0F 38 and 0F 3A.
    enum class Map : uint8_t { kPlain, kEscaped, kVector, kEscaped38, kEscaped3A, kOther };

    uint8_t length = 0;
    Map map = Map::kPlain;
    uint8_t opcode = 0;
    bool is_64_bit = false;
    // Without it, the byte registers 4 to 7 are the second bytes of 0 to 3.
    bool has_rex = false;
    // The last of the prefixes F2 and F3, or else 66, or 0. AVX has them among its bits.
    uint8_t prefix = 0;
    // The third register of AVX and of the instructions that are encoded like it.
    uint8_t extra = 0;
    // ModRM's middle field, which some opcodes use to tell operations apart.
    uint8_t reg = 0;
    // The other operand: a register, that of the opcode's low bits, or the base of an address.
    uint8_t rm = 0;
    bool is_memory = false;
    // The address is `rm` plus `displacement`, and nothing else.
    bool is_based = false;
    // It is the next instruction's plus `displacement`.
    bool is_relative = false;
    int32_t displacement = 0;
    int64_t immediate = 0;
};

// Empty for one that is cut short or not valid.
std::optional<Instruction> decode(std::string_view code);

}  // namespace erecord::x86
