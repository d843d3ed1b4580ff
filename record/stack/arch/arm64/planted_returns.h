#pragma once

#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/rule.h"

// Return addresses that no call has left: of signal handlers, and of fibers.
namespace erecord::arm64 {

// As those of `Arch`.
RuleSpan planted_rule(CodeView& code, const Cursor& frame);
bool has_left_signal_frame(const Cursor& frame);

}  // namespace erecord::arm64
