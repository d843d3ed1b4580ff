#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

// A thread's execution context, as it was at an event. At run-time addresses.
struct RubyContext {
    uint64_t address = 0;
    // Its values and control frames.
    AddressRange stack;
};

struct YjitFrame {
    const Rule* rule = nullptr;
    // It has the frame pointer that only --yjit-perf gives it.
    bool is_made_for_perf = false;
    // It is between its prologue and its epilogue.
    bool is_set_up = false;
};

// By their DWARF numbers.
struct YjitRegisters {
    uint8_t context;
    uint8_t control_frame;
};

// What Ruby's support must know of a CPU.
struct RubyPort {
    const Arch& arch;
    // Where YJIT's code keeps them, and where it is given them.
    YjitRegisters kept;
    YjitRegisters passed;
    // Of a frame of YJIT's code. `interpreter` is where the code that may have called it lies.
    std::optional<YjitFrame> (*measure_yjit_frame)(CodeView& code, const Cursor& frame,
                                                   const AddressRange& interpreter);
    // The first variable that the function at `address` uses, or 0.
    uint64_t (*first_variable)(std::string_view code, uint64_t address);
};

}  // namespace erecord
