#pragma once

#include "record/stack/runtime/jvm/callers.h"

namespace erecord::jvm {

// Names a frame of code that the JVM has generated for itself, and steps to its caller.
OwnFrame leave_stub(const Step& step, const Blob& blob);

}  // namespace erecord::jvm
