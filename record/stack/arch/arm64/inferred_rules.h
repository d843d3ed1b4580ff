#pragma once

#include "record/model/mapping.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/rule.h"

namespace erecord::arm64 {

// As Arch::infer_rule.
RuleSpan infer_rule(CodeView& code, const Mapping& mapping, const Cursor& frame);

// Moves `cursor` from generated code to a return address in code that has unwind data, and whose
// frame pointer is `fp`. False where that does not fit.
bool return_to_compiled(CodeView& code, Cursor& cursor, uint64_t pc, uint64_t fp);

}  // namespace erecord::arm64
