#pragma once

#include "record/model/mapping.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/rule.h"

namespace erecord::arm64 {

// As Arch::infer_rule.
RuleSpan infer_rule(CodeView& code, const Mapping& mapping, const Cursor& frame);

}  // namespace erecord::arm64
