#pragma once

#include "report/fleet/fleet.h"
#include "report/profile/load_options.h"

namespace ereport::fleet {

// What load_profile() makes of a folder with the same captures. Its books are those of the segments
// that the hosts, labels and times select. Throws Error unless every shard gives all of its part.
Profile load_profile(Fleet& fleet, LoadOptions options);

}  // namespace ereport::fleet
