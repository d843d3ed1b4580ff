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
    uint8_t first_preserved_register;
    uint8_t frame_register;
    uint8_t instruction_register;
    // Of global_request_time in sapi_globals, which comes after a `struct stat`.
    uint16_t request_time;
    // Each moves `cursor` out of one kind of JIT code, or else leaves it and returns false.
    bool (*leave_pattern)(CodeView& code, Cursor& cursor);
    bool (*leave_script)(const LoopCode& loops, uint64_t load_bias, CodeView& code, Cursor& cursor);
};

}  // namespace erecord::php
