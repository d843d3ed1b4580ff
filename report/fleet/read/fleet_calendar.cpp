#include "report/fleet/read/fleet_calendar.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/fleet/listing.h"
#include "report/fleet/terms.h"

namespace ereport::fleet {

std::vector<uint64_t> FleetCalendar::select(const std::string& what, const std::string& rest) {
    const std::string sql =
        fmt::format("SELECT {} FROM segments WHERE {} {}", what, condition_, rest);
    std::vector<uint64_t> all;
    for (const std::vector<uint64_t>&rows :
         fleet_.on_each_shard([&](Server&shard, size_t) { return shard.all<uint64_t>(sql); })) {
        all.insert(all.end(), rows.begin(), rows.end());
    }
    return all;
}

bool FleetCalendar::has_any_in(const Window& window) {
    return !select("start_ns", fmt::format("AND {} LIMIT 1", overlapping(window))).empty();
}

std::optional<uint64_t> FleetCalendar::start_unix_ns() {
    const std::vector<uint64_t> starts = select("start_ns", "ORDER BY start_ns LIMIT 1");
    return starts.empty() ? std::nullopt : std::optional(std::ranges::min(starts));
}

uint64_t FleetCalendar::end_unix_ns() {
    const std::vector<uint64_t> ends = select("max(end_ns)");
    return ends.empty() ? 0 : std::ranges::max(ends);
}

std::set<int64_t> FleetCalendar::days() {
    const std::vector<uint64_t> days = select(
        fmt::format("DISTINCT arrayJoin([intDiv(start_ns, {}), toUInt64(day)])", start_of_day(1)));
    return {days.begin(), days.end()};
}

}  // namespace ereport::fleet
