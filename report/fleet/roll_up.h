#pragma once

#include <cstdint>

#include "report/fleet/clickhouse/server.h"

namespace ereport::fleet {

// A random number, which no other process will draw.
uint64_t draw_attempt();

// Cheap. Whether any of the hour's segments came after its last roll-up.
bool has_news(Server& shard, uint32_t hour);

// Merges those of an hour's slices that no roll-up stands for yet. It may be cut short, repeated,
// or run from two places at once. Returns whether there were any.
bool roll_up(Server& shard, uint32_t hour);

}  // namespace ereport::fleet
