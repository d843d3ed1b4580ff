#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"

namespace erecord::node {

// Code that calls has a frame that the frame pointer leads to. Code that was interrupted may not.
struct LeafFrame {
    enum class State : uint8_t { kFramed, kFrameless, kLost };

    State state = State::kFramed;
    // For kFrameless: the caller's.
    uint64_t pc = 0;
    uint64_t sp = 0;
};

// What is known of the interrupted code besides its instructions.
enum class LeafPlace : uint8_t {
    kAnywhere,
    kInBuiltin,
    // What it calls first makes its frame, unless it does that itself.
    kInPrologue,
    // It has a frame, unless it is about to return.
    kPastPrologue,
};

// Knows V8's conventions on one CPU. Registers go by their DWARF numbers.
struct Port {
    const Arch& arch;
    // It points so far into the isolate.
    unsigned root_register;
    uint64_t root_bias;
    unsigned bytecode_offset_register;
    unsigned closure_register;
    unsigned wasm_instance_register;

    LeafFrame (*examine_leaf)(CodeView& code, const Cursor& leaf, LeafPlace place);
    uint32_t (*measure_prologue)(CodeView& code, uint64_t start);
    // The offsets of where each ends and where it leads. Some may be false.
    std::vector<std::pair<uint64_t, uint64_t>> (*find_far_jumps)(std::string_view code);
    // Gives C++ back the registers that the frame has saved, through which it entered JavaScript.
    void (*leave_entry_frame)(uint64_t frame, Cursor& caller);
};

}  // namespace erecord::node
