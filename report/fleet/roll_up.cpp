#include "report/fleet/roll_up.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "report/fleet/clickhouse/sql.h"
#include "report/fleet/listing.h"
#include "report/fleet/merging.h"
#include "report/fleet/table_writer.h"
#include "report/fleet/terms.h"

namespace ereport::fleet {
namespace {

std::string touching(uint32_t hour) {
    const uint64_t start_ns = hour * ecap::kSecond;
    return fmt::format("{} AND has(slice_hours, {})",
                       overlapping({start_ns, start_ns + kHourSeconds * ecap::kSecond}), hour);
}

// One insert serves all cohorts, as each makes a part that the engine has to merge.
void merge_event(Server& shard, const std::string& event, const std::vector<Slice>& slices,
                 uint32_t listed, TableWriter<RollUpRow>& commits) {
    const uint64_t attempt = draw_attempt();
    const uint32_t hour = slices.front().hour;
    const Given given = given_slices(slices);
    const std::string chosen = in_given_slices(event, slices);
    const Merging merging = merging_of_sums(event, {"kind", "lot"});
    shard.run(
        fmt::format(
            "INSERT INTO hourly ({}) SELECT any(event), any(cohort), any(hour), toUInt64(0), "
            "any(lot), any(kind), {} FROM samples WHERE {} GROUP BY {}",
            column_list<SampleRow>(),
            merging.columns({{"slice", fmt::format("bitXor(any(cohort), toUInt64({}))", attempt)}}),
            chosen, merging.group_by()),
        given);
    check_row_count(shard, slices,
                    shard.first<uint64_t>("SELECT count() FROM samples WHERE " + chosen, given));

    std::map<uint64_t, RollUpRow> rows;
    for (const Slice& slice : slices) {
        rows.try_emplace(slice.cohort, RollUpRow{.event = event,
                                                 .cohort = slice.cohort,
                                                 .hour = hour,
                                                 .slice = slice.cohort ^ attempt,
                                                 .listed = listed})
            .first->second.slices.push_back(slice.id);
    }
    for (const auto& [cohort, count] : shard.all<std::tuple<uint64_t, uint64_t>>(
             fmt::format("SELECT cohort, count() FROM hourly WHERE event = {} AND hour = "
                         "toDateTime({}) AND bitXor(slice, cohort) = {} GROUP BY cohort",
                         literal_of(event), hour, attempt))) {
        rows.at(cohort).row_count = count;
    }
    for (const auto& [cohort, row] : rows) {
        if (row.row_count == 0) {
            throw_incomplete(shard, "samples");
        }
        commits.add(row);
    }
}

}  // namespace

uint64_t draw_attempt() {
    std::random_device source;
    return std::uniform_int_distribution<uint64_t>()(source);
}

bool has_news(Server& shard, uint32_t hour) {
    const auto listed = shard.first<uint32_t>(
        fmt::format("SELECT max(listed) FROM roll_ups WHERE hour = toDateTime({})", hour));
    return shard.first<uint64_t>(
               fmt::format("SELECT count() FROM segments WHERE {} AND toUInt32(pushed) >= {}",
                           touching(hour), listed)) != 0;
}

bool roll_up(Server& shard, uint32_t hour) {
    const auto listed = shard.first<uint32_t>("SELECT now()");
    Slices slices;
    std::vector<uint64_t> recordings;
    for_each_segment(shard, {touching(hour)}, [&](const SegmentRow& segment) {
        add_slices(
            segment,
            [&](std::string_view event, uint32_t its_hour) {
                return its_hour == hour && can_roll_up(event);
            },
            slices);
        if (recordings.empty() || recordings.back() != segment.recording) {
            recordings.push_back(segment.recording);
        }
    });
    set_cohorts(read_recordings(shard, recordings), slices);
    TableWriter<RollUpRow> commits;
    for (auto& [event, of_event] : slices) {
        replace_by_roll_ups(shard, event, of_event);
        if (!of_event.empty()) {
            merge_event(shard, event, of_event, listed, commits);
        }
    }
    commits.send_to(shard);
    return std::ranges::any_of(slices, [](const auto& entry) { return !entry.second.empty(); });
}

}  // namespace ereport::fleet
