#pragma once

#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/look_ahead.h"

namespace erecord {

// Takes `ahead` through what may be the rest of YJIT's prologue or epilogue, and gives the event
// that it stops at.
inline AheadEvent find_yjit_edge(CodeView& code, const Cursor& frame, LookAhead& ahead) {
    constexpr int kMostInstructions = 7;
    auto event = AheadEvent::kNone;
    for (int left = frame.pc_is_exact ? kMostInstructions : 0;
         left > 0 && event == AheadEvent::kNone; --left) {
        event = ahead.step(code.sampled_at(ahead.pc()));
    }
    return event;
}

}  // namespace erecord
