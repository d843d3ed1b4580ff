#pragma once

#include "record/stack/runtime/jvm/jvm_runtime.h"

namespace erecord::jvm {

extern const Port kX86_64Port;

}  // namespace erecord::jvm
