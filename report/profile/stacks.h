#pragma once

#include <cstdint>
#include <vector>

#include "report/profile/raw_profile.h"

namespace ereport {

// Joins the separate stacks of a raw sample into one stack of named frames in a Profile.
class StackBuilder {
public:
    // `frames` is what name_frames returned.
    StackBuilder(const RawProfile& raw, std::vector<uint32_t> frames, Profile& profile);

    // From the root: a marker where the walk ended early, the user stack, the kernel stack.
    uint32_t build(const RawSample& sample);

private:
    uint32_t marker(std::string_view name);
    uint32_t append_stack(uint32_t base, uint32_t raw_stack);
    uint32_t append_frame(uint32_t stack, uint32_t raw_frame);

    const RawProfile& raw_;
    std::vector<uint32_t> frames_;
    Profile& profile_;
    // The results of append_stack by its two arguments, so that shared callers are walked once.
    tsl::robin_map<uint64_t, uint32_t, BytesHash> appended_;
    std::vector<uint32_t> path_;
    std::vector<uint32_t> chain_;
};

}  // namespace ereport
