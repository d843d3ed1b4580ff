#pragma once

#include <string_view>

#include "record/stack/unwind/look_ahead.h"

namespace erecord::x86 {

// As Arch::execute.
AheadEvent execute(LookAhead& ahead, std::string_view code);

}  // namespace erecord::x86
