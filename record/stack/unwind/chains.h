#pragma once

#include <vector>

#include "record/model/ending.h"
#include "record/model/raw_event.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/unwinder.h"

namespace erecord {

// Takes the frames of a stack's Chain as far as the code bears them out. `gaps` gets the index of
// each frame after which a frame pointer may have skipped callers.
Ending follow_chain(CodeView& code, const RawStack& stack, const Arch& arch,
                    std::vector<UserFrame>& frames, std::vector<size_t>& gaps);

}  // namespace erecord
