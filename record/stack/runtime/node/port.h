#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "record/stack/runtime/ports.h"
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

// Two kinds of frame follow the conventions of C++: one through which that has entered JavaScript,
// and that of a regular expression.
enum class SavingFrame : uint8_t { kNone, kEntry, kPattern };

inline constexpr unsigned kMostPrologueInstructions = 40;

// Knows V8's conventions on one CPU. Registers go by their DWARF numbers.
struct Port {
    const Arch& arch;
    // It points so far into the isolate.
    unsigned root_register;
    uint64_t root_bias;
    unsigned bytecode_offset_register;
    unsigned closure_register;
    unsigned wasm_instance_register;
    // By how many bytes a pthread mutex is larger than 40.
    unsigned mutex_surplus = 0;

    LeafFrame (*examine_leaf)(CodeView& code, const Cursor& leaf, LeafPlace place);
    uint32_t (*measure_prologue)(CodeView& code, uint64_t start);
    // The offsets of where each ends and where it leads. Some may be false.
    std::vector<std::pair<uint64_t, uint64_t>> (*find_far_jumps)(std::string_view code);
    ReturnTo return_to;
    // Gives the caller back the registers that such a frame has saved.
    void (*restore_saved)(SavingFrame kind, uint64_t frame, Cursor& caller);
};

}  // namespace erecord::node
