#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "report/profile/grouping.h"

namespace ereport {

// The frames of a profile's sampled stacks, in the orders that annotating looks them up by.
struct FrameIndex {
    FrameIndex(const Profile& profile, const Groups& functions);

    std::vector<std::vector<uint32_t>> by_group;
    // By frame: those that are inlined directly into it.
    std::multimap<uint32_t, uint32_t> inlined;
    // By module, sorted by address.
    std::map<uint32_t, std::vector<uint32_t>> by_module;
    // By frame: the names of the functions that it was seen to call.
    std::map<uint32_t, std::set<TextId>> callees;
};

}  // namespace ereport
