#pragma once

#include "record/stack/runtime/jvm/callers.h"

namespace erecord::jvm {

// Names a frame of the interpreter, also one that is half built or half gone, and steps to its
// caller.
OwnFrame leave_interpreter(const Step& step, const Codelet& codelet);

}  // namespace erecord::jvm
