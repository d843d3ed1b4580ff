#pragma once

#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"

namespace erecord::php {

// As Port::leave_pattern. PHP has PCRE compile each regular expression, into a function with
// neither unwind data nor a frame pointer.
bool leave_pattern(CodeView& code, Cursor& cursor);

}  // namespace erecord::php
