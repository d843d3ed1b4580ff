#pragma once

#include <algorithm>
#include <cstdint>

namespace ereport {

// The numbers that LLVM packs into a DWARF discriminator.
struct Discriminator {
    // Tells apart the blocks and the calls of one line. It is all that a profile is keyed by.
    uint32_t base = 0;
    // How many turns of a loop in the source one run of unrolled or vectorized code stands for.
    uint32_t duplication = 1;

    static constexpr Discriminator unpack(uint32_t packed) {
        const uint32_t first = take_number(packed);
        return {first, std::max(take_number(packed), 1U)};
    }

private:
    // From the lowest bit: a 1 for zero; or else a 0, five bits, and a bit that announces seven
    // more.
    static constexpr uint32_t take_number(uint32_t& bits) {
        const auto take = [&](unsigned count) {
            const uint32_t taken = bits & ((1U << count) - 1);
            bits >>= count;
            return taken;
        };
        if (take(1) != 0) {
            return 0;
        }
        const uint32_t low = take(5);
        return take(1) != 0 ? take(7) << 5 | low : low;
    }
};

}  // namespace ereport
