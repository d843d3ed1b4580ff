#pragma once

#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/unwinder.h"

namespace erecord {

// Whether the return address at which `caller` stands follows a call that could have led to
// `callee`, or is one that the kernel or a fiber plants.
bool could_have_called(CodeView& code, const Cursor& caller, const UserFrame& callee);

}  // namespace erecord
