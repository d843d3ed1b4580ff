#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "report/profile/grouping.h"

// How long blocks have been held.
namespace ereport {

// Down to three digits, so that few rows tell ages apart and none changes its class.
uint64_t rounded_age(uint64_t age_ns);

// From 1 for the youngest. 0 for a thread's row that has no age.
uint32_t age_class_of(const Thread& thread);
// "under 1 s", "1 to 10 s".
std::string_view name_of_age_class(uint32_t age_class);

// Weighed by amount. Empty where there is none.
struct MeanAges {
    std::optional<uint64_t> self_ns;
    std::optional<uint64_t> total_ns;
};

// By group. The profile needs Detail.age.
std::vector<MeanAges> mean_ages(const Profile& profile, const Groups& groups);

}  // namespace ereport
