#pragma once

#include <cstdint>
#include <vector>

#include "report/profile/weave.h"

namespace ereport {

// How the sample's stack ends at its root: the worse of its native and its interpreter's ending.
uint32_t worse_ending(const SampleKey& sample);

// Joins the separate stacks of a raw sample into one stack of named frames in a Profile.
class StackBuilder {
public:
    // `frames` is what name_frames returned.
    StackBuilder(const RawProfile& raw, std::vector<uint32_t> frames, Profile& profile);

    // From the root: the process if asked for, a marker where a walk ended early, the user stack
    // with the interpreter's frames woven in, and the kernel stack.
    uint32_t build(const SampleKey& sample, bool with_process_root);
    // With its native frames, whatever the profile is to show.
    uint32_t build_whole(const SampleKey& sample);
    uint32_t frame_of(uint32_t raw_frame) const { return frames_[raw_frame]; }

private:
    uint32_t without_wrappers(uint32_t stack, uint32_t base) const;
    uint32_t append_label(uint32_t stack, std::string_view name,
                          FrameKind kind = FrameKind::kMarker);
    uint32_t append_stack(uint32_t base, uint32_t raw_stack);
    uint32_t append_woven(uint32_t base, const SampleKey& sample);
    uint32_t append_frame(uint32_t stack, WovenFrame raw_frame);

    const RawProfile& raw_;
    std::vector<uint32_t> frames_;
    Profile& profile_;
    // The results of append_stack, so that shared callers are walked once. Most raw nodes meet one
    // base only, so the first is kept by the node, and the others by both arguments.
    struct Appended {
        uint32_t base = 0;
        uint32_t stack = 0;
    };
    std::vector<Appended> first_appended_;
    tsl::robin_map<uint64_t, uint32_t, BytesHash> appended_;
    std::vector<uint32_t> path_;
    std::vector<uint32_t> chain_;
    // The last woven stack, whose root end the next one mostly shares: its base and each raw frame,
    // and the stack as far as each.
    std::vector<WovenFrame> woven_frames_;
    std::vector<uint32_t> woven_stacks_;
    uint64_t frames_woven_ = 0;
    bool weaves_without_native_ = raw_.weaves_without_native;
};

}  // namespace ereport
