#pragma once

#include <cstdint>

#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/effect.h"

namespace erecord::infer {

// The code under analysis, and how much more of it may be decoded.
class Code {
public:
    Code(const MachineCode& of_text, const Arch& of_arch) : text(of_text), arch(of_arch) {}

    // Once the allowance is spent, all code seems invalid. What was found then must not be kept.
    Effect at(uint64_t address) {
        return --allowance_ < 0 ? Effect{.flow = Effect::Flow::kInvalid}
                                : arch.effect_at(text, address);
    }
    uint64_t skip_padding(uint64_t address) {
        for (Effect effect; (effect = at(address)).flow == Effect::Flow::kPadding;) {
            address += effect.length;
        }
        return address;
    }
    // Also the traps and zeros that linkers put between functions.
    uint64_t skip_filling(uint64_t address) {
        while (!is_spent() && text.contains(address)) {
            const Effect effect = at(address);
            if (!is_filling(effect, address)) {
                break;
            }
            address += effect.length;
        }
        return address;
    }
    bool is_filling(const Effect& effect, uint64_t address) const {
        return effect.flow == Effect::Flow::kPadding || effect.flow == Effect::Flow::kTrap ||
               (effect.flow == Effect::Flow::kInvalid && text.from(address).starts_with('\0'));
    }

    // For other work that takes as long.
    void charge(size_t instructions) { allowance_ -= static_cast<int64_t>(instructions); }
    void allow(int64_t instructions) { allowance_ = instructions; }
    int64_t allowance() const { return allowance_; }
    bool is_spent() const { return allowance_ < 0; }

    const MachineCode text;
    const Arch& arch;

private:
    int64_t allowance_ = 0;
};

}  // namespace erecord::infer
