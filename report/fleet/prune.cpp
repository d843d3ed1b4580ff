#include "report/fleet/prune.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "report/fleet/clickhouse/sql.h"
#include "report/fleet/roll_up.h"
#include "report/fleet/rows.h"
#include "report/fleet/terms.h"

namespace ereport::fleet {
namespace {

std::vector<uint32_t> hours_to_roll_up(Server& shard, const Horizon& horizon) {
    return shard.all<uint32_t>(
        fmt::format("SELECT DISTINCT hour FROM samples WHERE hour >= toDateTime({}) AND hour < "
                    "toDateTime({})",
                    horizon.first_day * kDaySeconds, horizon.first_detailed_day * kDaySeconds));
}

// Whatever is inserted after this has a later time than what was before it.
void await_running_commits(Server& shard) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    do {
        std::this_thread::sleep_for(std::chrono::seconds(1));
    } while (shard.first<uint64_t>(
                 fmt::format("SELECT count() FROM system.processes WHERE elapsed > {:f} AND "
                             "match(query, '^INSERT INTO ({}|{}) ')",
                             std::chrono::duration<double>(Clock::now() - start).count(),
                             SegmentRow::kTable, RollUpRow::kTable)) != 0);
}

// A push that began before the horizon moved may still add segments and roll-ups.
void roll_up_until_settled(Server& shard, const std::vector<uint32_t>& hours) {
    for (bool has_changed = !hours.empty(); has_changed;) {
        await_running_commits(shard);
        has_changed = false;
        for (const uint32_t hour : hours) {
            has_changed |= roll_up(shard, hour);
        }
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
            for (const uint32_t hour : hours_to_roll_up(shard, horizon)) {
                roll_up(shard, hour);
            }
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
            roll_up_until_settled(shard, hours_to_roll_up(shard, horizon));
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
