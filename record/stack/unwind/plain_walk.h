#pragma once

#include <optional>
#include <vector>

#include "record/model/ending.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/unwinder.h"

namespace erecord {

// The unwinder's fast lane: adds frames from `start` on, for as long as each has a PlainStep.
// Empty where the walk has to go on after them.
std::optional<Ending> walk_plain_frames(CodeView& code, const Cursor& start, size_t max_depth,
                                        std::vector<UserFrame>& frames);

}  // namespace erecord
