#pragma once

#include <cstdint>

#include "report/fleet/fleet.h"

namespace ereport::fleet {

// Removes the days before the horizon, and rolls up first what is to lose its detail. It may be cut
// short and repeated. Returns the bytes of those days, without their stacks.
uint64_t prune(Fleet& fleet, Horizon horizon, bool is_dry_run);

}  // namespace ereport::fleet
