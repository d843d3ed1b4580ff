#pragma once

#include "record/model/mapping.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/rule.h"

namespace erecord::arm64 {

// As Arch::infer_rule.
RuleSpan infer_rule(CodeView& code, const Mapping& mapping, const Cursor& frame);

// As Cursor::return_to, from a frame that tells only the least that `sp` can be. A caller with
// unwind data needs it exactly. False where that does not fit the stack.
bool return_from_generated(CodeView& code, Cursor& cursor, uint64_t pc, uint64_t sp,
                           std::optional<uint64_t> fp);

}  // namespace erecord::arm64
