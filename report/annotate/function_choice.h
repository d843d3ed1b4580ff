#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/profile/totals.h"

namespace ereport {

// The sampled functions that a typed name stands for, heaviest first. They all have one name, and
// differ in their module or script, which `place` may narrow. Throws an Error that lists candidates
// where the name fits none, or several names.
std::vector<uint32_t> choose_functions(const Profile& profile, const Groups& functions,
                                       const std::vector<SelfAndTotal>& totals,
                                       const std::string& typed, const std::string& place);

}  // namespace ereport
