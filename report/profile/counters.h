#pragma once

#include <optional>

#include "report/profile/profile.h"

namespace ereport {

// Whatever a capture calls it, it cannot pass for another kind of event.
const EventType& counter_named(std::string_view name, EventCatalog& events);
void add_counters(const ecap::Origin& origin, EventCatalog& events);

bool is_part_of_ratio(const EventType& type);

// The two counters of erecord::kCounterRatio.
struct RatioEvents {
    const EventType* numerator = nullptr;
    const EventType* denominator = nullptr;
};

// Empty unless the profile has both, and is weighed by one of them or by CPU time.
std::optional<RatioEvents> ratio_of(const Profile& profile);

}  // namespace ereport
