#pragma once

#include "record/stack/runtime/go/go_rules.h"

namespace erecord::go {

extern const Port kArm64Port;

}  // namespace erecord::go
