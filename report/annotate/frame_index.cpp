#include "report/annotate/frame_index.h"

#include <algorithm>

#include "report/profile/totals.h"

namespace ereport {

FrameIndex::FrameIndex(const Profile& profile, const Groups& functions)
    : by_group(functions.size()) {
    const std::vector<bool> is_used = used_nodes(profile);
    std::vector<bool> is_sampled(profile.frames.size());
    for (uint32_t id = 1; id < profile.nodes.size(); ++id) {
        if (!is_used[id]) {
            continue;
        }
        const uint32_t frame = profile.nodes[id].frame;
        const uint32_t caller = profile.nodes[profile.nodes[id].parent].frame;
        is_sampled[frame] = true;
        // The kernel's frames follow whichever instruction it has interrupted.
        const FrameKind kind = profile.frames[frame].kind;
        if (kind == FrameKind::kNative ||
            (kind == FrameKind::kKernel &&
             profile.function_of(caller).module == profile.function_of(frame).module)) {
            callees[caller].insert(profile.function_of(frame).name);
        }
    }
    for (uint32_t id = 1; id < is_sampled.size(); ++id) {
        if (is_sampled[id]) {
            by_group[functions.members()[id]].push_back(id);
            by_module[profile.function_of(id).module].push_back(id);
            if (const uint32_t host = profile.frames[id].inlined_into) {
                inlined.emplace(host, id);
            }
        }
    }
    for (auto& [module, frames] : by_module) {
        std::ranges::stable_sort(frames, {},
                                 [&](uint32_t id) { return profile.frames[id].address; });
    }
}

}  // namespace ereport
