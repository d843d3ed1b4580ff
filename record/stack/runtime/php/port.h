#pragma once

#include <cstdint>

#include "record/stack/runtime/interpreter.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"

namespace erecord::php {

// Knows PHP's machine code on one CPU.
struct Port {
    const Arch& arch;
    // As in php_layout.
    uint8_t frame_register;
    uint8_t instruction_register;
    // Each moves `cursor` out of one kind of JIT code, or else leaves it and returns false.
    bool (*leave_pattern)(CodeView& code, Cursor& cursor);
    bool (*leave_script)(const LoopCode& loops, uint64_t load_bias, CodeView& code, Cursor& cursor);
};

// The loop has set up its frame by there, and has not begun to leave it.
inline uint64_t place_in_loop(const LoopCode& loops, uint64_t load_bias) {
    constexpr uint64_t kPastPrologueBytes = 32;
    return load_bias + loops.outer.front().start + kPastPrologueBytes;
}

}  // namespace erecord::php
