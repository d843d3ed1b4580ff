#pragma once

#include "record/unwind/code_view.h"
#include "record/unwind/rule.h"

namespace erecord {

// A rule for code that has no unwind data, where the x86 instructions and the stack bear it out.
// Null otherwise. It holds for this one sample, so it is never taught to BPF.
const Rule* infer_rule(CodeView& code, const Registers& registers, const StackBytes& stack,
                       const Abi& abi, bool pc_is_exact);

}  // namespace erecord
