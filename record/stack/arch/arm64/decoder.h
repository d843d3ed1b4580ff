#pragma once

#include <cstdint>
#include <string_view>

#include "record/stack/arch/arm64/conventions.h"

namespace erecord::arm64 {

inline constexpr uint64_t kInstructionBytes = 4;
// In place of a register. It also stands for the zero register, and for the vector registers.
inline constexpr uint8_t kNoRegister = 0xff;

// The instruction that `code` starts with. Past its end that is 0, which traps.
uint32_t word_of(std::string_view code, size_t index = 0);

// As much of an instruction as bears on where a function returns to.
struct Instruction {
    enum class Kind : uint8_t {
        kOther,   // whatever it writes to `first`, `second` and `third` is not followed
        kAdd,     // first = base + offset
        kLoad,    // first and second come from base + offset
        kStore,   // or go there
        kJump,    // by `offset`, or to `base`
        kBranch,  // by `offset`, or not at all
        kCall,    // as a jump
        kReturn,  // to `base`
        kTrap,
    };

    static Instruction decode(uint32_t word);

    bool writes(uint8_t number) const {
        return (kind != Kind::kStore && (first == number || second == number || third == number)) ||
               (base == number && base_step != 0) || (kind == Kind::kCall && number == kLink);
    }

    Kind kind = Kind::kOther;
    uint8_t first = kNoRegister;
    uint8_t second = kNoRegister;
    uint8_t third = kNoRegister;
    uint8_t base = kNoRegister;
    int32_t offset = 0;
    // What a load or a store then adds to `base`.
    int32_t base_step = 0;
};

}  // namespace erecord::arm64
