#include "report/profile/weave.h"

#include <algorithm>

#include "format/capture.pb.h"

namespace ereport {

std::vector<WovenFrame> weave(const RawProfile& raw, uint32_t native_stack,
                              uint32_t interpreter_stack) {
    using enum WovenFrame::Part;
    std::vector<WovenFrame> frames;
    const auto has_flag = [&](uint32_t stack, uint32_t flag) {
        return (raw.frames[raw.nodes[stack].frame].flags & flag) != 0;
    };
    const auto take_leaf = [&](uint32_t& stack, WovenFrame::Part part = kWhole) {
        frames.push_back({raw.nodes[stack].frame, part});
        stack = raw.nodes[stack].parent;
    };
    while (native_stack != 0) {
        if (interpreter_stack == 0 || !has_flag(native_stack, ecap::pb::Frames::INTERPRETER_LOOP)) {
            take_leaf(native_stack);
            continue;
        }
        frames.push_back({raw.nodes[native_stack].frame, kInlined});
        for (bool in_group = true; in_group && interpreter_stack != 0;) {
            in_group = !has_flag(interpreter_stack, ecap::pb::Frames::INTERPRETER_ENTRY);
            take_leaf(interpreter_stack);
        }
        take_leaf(native_stack, kPhysical);
    }
    while (interpreter_stack != 0) {
        take_leaf(interpreter_stack);
    }
    std::ranges::reverse(frames);
    return frames;
}

}  // namespace ereport
