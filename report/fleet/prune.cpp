#include "report/fleet/prune.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/fleet/clickhouse/sql.h"
#include "report/fleet/roll_up.h"
#include "report/fleet/rows.h"
#include "report/fleet/terms.h"

namespace ereport::fleet {
namespace {

void roll_up_before(Server& shard, const Horizon& horizon) {
    for (const uint32_t hour : shard.all<uint32_t>(fmt::format(
             "SELECT DISTINCT hour FROM samples WHERE hour >= toDateTime({}) AND hour < "
             "toDateTime({})",
             horizon.first_day * kDaySeconds, horizon.first_detailed_day * kDaySeconds))) {
        roll_up(shard, hour);
    }
}

uint64_t drop_days(Server& shard, std::string_view table, uint32_t first_day, bool is_dry_run) {
    uint64_t dropped_bytes = 0;
    for (const auto& [day, bytes] : shard.all<std::tuple<uint32_t, uint64_t>>(
             fmt::format("SELECT toUInt32(partition), sum(bytes_on_disk) FROM system.parts WHERE "
                         "database = {} AND table = '{}' AND active GROUP BY partition",
                         literal_of(shard.address().database), table))) {
        if (day < first_day) {
            dropped_bytes += bytes;
            if (!is_dry_run) {
                shard.run(fmt::format("ALTER TABLE {} DROP PARTITION {}", table, day));
            }
        }
    }
    return dropped_bytes;
}

// That rewrites the table, so it is done only where a row will go.
void delete_unused(Server& shard, std::string_view table, uint32_t first_day) {
    if (shard.first<uint64_t>(
            fmt::format("SELECT count() FROM {} WHERE last_day < {}", table, first_day)) != 0) {
        shard.run(fmt::format("ALTER TABLE {} DELETE WHERE last_day < {}", table, first_day));
    }
}

}  // namespace

uint64_t prune(Fleet& fleet, Horizon horizon, bool is_dry_run) {
    const Horizon earlier = fleet.read_horizon();
    horizon.first_day = std::max(horizon.first_day, earlier.first_day);
    horizon.first_detailed_day =
        std::max({horizon.first_detailed_day, earlier.first_detailed_day, horizon.first_day});
    if (!is_dry_run) {
        for (Server& shard : fleet.shards()) {
            roll_up_before(shard, horizon);
        }
        // From here on nobody reads or pushes what is to go.
        for (Server& shard : fleet.shards()) {
            std::string row;
            encode(horizon, row);
            shard.insert("horizons (first_day, first_detailed_day)", row);
        }
    }
    uint64_t bytes = 0;
    for (Server& shard : fleet.shards()) {
        if (!is_dry_run) {
            // What was pushed meanwhile.
            roll_up_before(shard, horizon);
        }
        bytes += drop_days(shard, SampleRow::kTable, horizon.first_detailed_day, is_dry_run);
        for (const std::string_view table : {SegmentRow::kTable, RollUpRow::kTable,
                                             std::string_view("hourly"), ThreadRow::kTable}) {
            bytes += drop_days(shard, table, horizon.first_day, is_dry_run);
        }
        for (const std::string_view table :
             {StackRow::kTable, FrameRow::kTable, ModuleRow::kTable, RecordingRow::kTable}) {
            if (!is_dry_run) {
                delete_unused(shard, table, horizon.first_day);
            }
        }
    }
    return bytes;
}

}  // namespace ereport::fleet
