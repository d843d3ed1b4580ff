#pragma once

#include "record/stack/runtime/jvm/port.h"

namespace erecord::jvm {

extern const Port kArm64Port;

}  // namespace erecord::jvm
