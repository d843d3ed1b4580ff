#pragma once

#include <string_view>

#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/rule.h"

// Return addresses that no call has pushed: the kernel's for a signal handler, and a library's for
// the first function of a fiber. The byte before one belongs to other code, or to none.
namespace erecord::x86 {

// The length of the trampoline that a signal's handler returns to, if `code` starts with it, or 0.
size_t signal_return_bytes(std::string_view code);

// Whether this is the start of code that a fiber's first function returns to.
bool is_fiber_exit(std::string_view code);

// The rule for a frame in such code, going by its instructions. `rule` is null for any other.
RuleSpan planted_rule(CodeView& code, const Cursor& frame);

bool has_left_signal_frame(const Cursor& frame);

}  // namespace erecord::x86
