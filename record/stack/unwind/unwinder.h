#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "record/model/ending.h"
#include "record/model/mapping.h"
#include "record/model/stack_copy.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

struct UserFrame {
    const Mapping* mapping = nullptr;
    // A run-time address, ready to look up.
    uint64_t address = 0;
    // What found its caller.
    RuleSpan span;
};

struct OwnStep {
    // Set where the walk ends at this frame. Otherwise the cursor is at its caller.
    std::optional<Ending> ending;
};

// One who knows the frames of some code that has no unwind data.
class FrameOwner {
public:
    virtual ~FrameOwner() = default;
    // `index` is the frame's place in the walk. Empty for code that is not its own.
    virtual std::optional<OwnStep> step(size_t index, const UserFrame& frame, CodeView& code,
                                        Cursor& cursor) = 0;
    // Asked first. Without a rule for code that it has none for.
    virtual RuleSpan find_rule(const UserFrame& /*frame*/, CodeView& /*code*/,
                               const Cursor& /*cursor*/) {
        return {};
    }
};

// Walks a copied stack, adding to `frames` (leaf first) until they number `max_depth`. `owner` may
// be null.
Ending unwind(CodeView& code, const StackCopy& copy, const Arch& arch, FrameOwner* owner,
              size_t max_depth, std::vector<UserFrame>& frames);

}  // namespace erecord
