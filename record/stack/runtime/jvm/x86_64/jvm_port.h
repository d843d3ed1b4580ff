#pragma once

#include "record/stack/runtime/jvm/port.h"

namespace erecord::jvm {

extern const Port kX86_64Port;

}  // namespace erecord::jvm
