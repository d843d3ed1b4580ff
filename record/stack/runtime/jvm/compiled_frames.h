#pragma once

#include "record/stack/runtime/jvm/callers.h"

namespace erecord::jvm {

// Each names the frame of a compiled method, and steps to its caller.
OwnFrame leave_compiled(const Step& step, Blob& blob);
OwnFrame leave_site(const Step& step, const CallSite& site);

}  // namespace erecord::jvm
