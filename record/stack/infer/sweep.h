#pragma once

#include <cstdint>
#include <vector>

#include "record/stack/infer/code.h"

namespace erecord::infer {

// One pass over a stretch of code, from instruction to instruction, for where functions may start.
class Sweep {
public:
    // Code that is not simply run into from the instruction before.
    struct Start {
        uint64_t address = 0;
        // That instruction, if it is a call: this may as well be where it returns.
        uint64_t call = 0;
        bool follows_filling = false;
        // Code before it jumps over it, as seldom happens to a function's entry.
        bool is_passed = false;
        bool is_branched_to = false;
    };

    // Reads up to the instruction that holds `to`. `from` need not be the start of one.
    Sweep(Code& code, uint64_t from, uint64_t to, bool knows_first);

    // In order.
    const std::vector<Start>& starts() const { return starts_; }

private:
    std::vector<Start> starts_;
};

}  // namespace erecord::infer
