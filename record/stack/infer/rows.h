#pragma once

#include <vector>

#include "record/stack/infer/trace.h"
#include "record/stack/unwind/rule.h"

namespace erecord::infer {

// In order. That of a call also holds while the callee runs. The states from `first_adopted` on
// rest on a part whose way in is not known.
std::vector<Row> to_rows(const Trace& trace, Trace::StateId first_adopted);

}  // namespace erecord::infer
