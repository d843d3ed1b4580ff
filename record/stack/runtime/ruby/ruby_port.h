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
    // As with --yjit-perf.
    bool has_frame_pointer = false;
    // It is between its prologue and its epilogue.
    bool is_set_up = false;
};

// What Ruby's support must know of a CPU.
struct RubyPort {
    const Arch& arch;
    // Whether the registers are as YJIT's code keeps them. Empty where they are not known.
    std::optional<bool> (*has_yjit_registers)(CodeView& code, const Cursor& frame,
                                              const RubyContext& context);
    // Of a frame of YJIT's code. `interpreter` is where the code that may have called it lies.
    std::optional<YjitFrame> (*measure_yjit_frame)(CodeView& code, const Cursor& frame,
                                                   const AddressRange& interpreter);
    // The first variable that the function at `address` uses, or 0.
    uint64_t (*first_variable)(std::string_view code, uint64_t address);
};

}  // namespace erecord
