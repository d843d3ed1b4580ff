#pragma once

#include <cstdint>

#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

// What a rule does to the stack pointer, the frame pointer and the program counter, where no other
// register bears on them. That is so for nearly every frame.
struct PlainStep {
    enum class Kind : uint8_t { kUnknown, kNotPlain, kEnd, kFromSp, kFromBp };

    static PlainStep of(const Rule* rule, const Arch& arch);

    static constexpr int64_t kLargestFrame = (1 << 22) - 1;

    Kind kind : 8 = Kind::kUnknown;
    uint32_t is_inferred : 1 = 0;
    int32_t cfa_offset : 23 = 0;
    // From the CFA. 0 for a frame pointer that stays as it is.
    int16_t bp_offset = 0;
    int16_t pc_offset = 0;
};

}  // namespace erecord
