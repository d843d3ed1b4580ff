#pragma once

#include "record/unwind/code_view.h"
#include "record/unwind/rule.h"

namespace erecord {

// A frame whose caller is wanted.
struct FrameState {
    const Registers& registers;
    const StackBytes& stack;
    const Abi& abi;
    // It was interrupted, and so may be at any instruction rather than at a call.
    bool pc_is_exact;
};

// The rule for code that has no unwind data, in a file or from a JIT. It leads to a caller only
// where the instructions and the stack bear that out. `kernel_rule` is set where it holds for any
// sample.
RuleSpan infer_rule(CodeView& code, const Mapping& mapping, const FrameState& frame);

}  // namespace erecord
