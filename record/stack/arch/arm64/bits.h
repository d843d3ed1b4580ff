#pragma once

#include <cstdint>

#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"

namespace erecord::arm64 {

// The fields of an instruction.
class Bits {
public:
    explicit Bits(uint32_t word) : word_(word) {}

    bool are(uint32_t pattern, uint32_t mask) const { return (word_ & mask) == pattern; }
    bool has(unsigned bit) const { return word_ >> bit & 1; }
    uint32_t field(unsigned low, unsigned count) const {
        return word_ >> low & ((1U << count) - 1);
    }
    int32_t signed_field(unsigned low, unsigned count) const {
        return static_cast<int32_t>(word_ << (32 - low - count)) >> (32 - count);
    }
    // Number 31 is sp in some places, and the zero register in the others.
    uint8_t register_or_sp(unsigned low) const { return field(low, 5); }
    uint8_t register_or_zero(unsigned low) const {
        return register_or_sp(low) == kSp ? kNoRegister : register_or_sp(low);
    }

private:
    uint32_t word_;
};

inline constexpr unsigned kBase = 5, kSecond = 10, kOperand = 16;
inline constexpr unsigned kIsVector = 26, kSetsFlags = 29, kIsWide = 31;

}  // namespace erecord::arm64
