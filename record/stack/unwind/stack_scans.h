// What only a search of the stack can tell.
#pragma once

#include <optional>

#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"

namespace erecord {

// The return address that a frame with Link::kCatch had before it was overwritten.
std::optional<uint64_t> find_thrower(CodeView& code, const Cursor& frame, uint64_t cfa);

// Whether a zero just below `cfa` was planted there as the root of a fiber. It may also be a page
// that could not be copied, or a return address that was overwritten.
bool is_planted_zero(CodeView& code, const Cursor& frame, uint64_t cfa);

// Whether that frame ends where a process's arguments begin. Where calls push nothing, an entry
// point may jump to its first function with a zero in the link register.
bool is_first_frame(const Cursor& frame, uint64_t cfa);

}  // namespace erecord
