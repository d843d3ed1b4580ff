#pragma once

#include <map>
#include <set>
#include <utility>

#include "report/profile/profile.h"

namespace ereport {

// What a profile says of the link-time addresses of one binary. Samples are fractions where
// captures of different rates were merged.
struct AddressSamples {
    // Where samples ended. A call that is only on their stacks has 0.
    std::map<uint64_t, double> own;
    // By a call, and the address in the frame above it: the samples that ended there.
    std::map<std::pair<uint64_t, uint64_t>, double> through_calls;
    double total = 0;
};

// `modules` are the binary's ids in the profile.
AddressSamples collect_address_samples(const Profile& profile, const std::set<uint32_t>& modules);

}  // namespace ereport
