#include "report/fleet/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "report/fleet/clickhouse/sql.h"
#include "report/fleet/terms.h"

namespace ereport::fleet {
namespace {

std::string in_given_hours(std::string_view event, std::span<const Slice> slices) {
    const auto [first, last] = std::ranges::minmax(slices, {}, &Slice::hour);
    return fmt::format(
        "event = {} AND cohort IN (SELECT cohort FROM given) AND hour >= toDateTime({}) AND hour "
        "<= toDateTime({})",
        literal_of(event), first.hour, last.hour);
}

}  // namespace

std::string overlapping(const Window& window) {
    return fmt::format("day >= {} AND end_ns > {} AND start_ns < {}", day_of(window.from_ns),
                       window.from_ns, window.to_ns);
}

void for_each_segment(Server& shard, const SegmentQuery& query,
                      const std::function<void(SegmentRow&)>& visit) {
    Expressions left_out;
    if (!query.with_health) {
        left_out["health"] = "''";
    }
    if (!query.with_chunks) {
        left_out["chunk_steps_ns"] = "emptyArrayUInt64()";
    }
    std::optional<std::tuple<uint64_t, uint64_t>> last_segment;
    uint64_t last_fingerprint = 0;
    // As the view `counted_segments` has it.
    shard.for_each<SegmentRow>(
        fmt::format("SELECT {} FROM segments WHERE {} ORDER BY recording_id, number, fingerprint "
                    "DESC, worth DESC, pushed, attempt",
                    column_list<SegmentRow>(left_out), query.condition),
        {}, [&](SegmentRow& row) {
            const std::tuple segment(row.recording_id, row.number);
            if (segment != last_segment ||
                (row.fingerprint != last_fingerprint && row.fingerprint != 0)) {
                last_segment = segment;
                last_fingerprint = row.fingerprint;
                visit(row);
            }
        });
}

void add_slices(const SegmentRow& segment,
                const std::function<bool(std::string_view event, uint32_t hour)>& is_wanted,
                Slices& slices) {
    for (size_t index = 0; index < segment.slices.size(); ++index) {
        const std::string& event = segment.slice_events.at(index);
        if (const uint32_t hour = segment.slice_hours.at(index); is_wanted(event, hour)) {
            slices[event].push_back({.id = segment.slices[index],
                                     .recording = segment.recording,
                                     .row_count = segment.slice_rows.at(index),
                                     .hour = hour});
        }
    }
}

Recordings read_recordings(Server& shard, const std::vector<uint64_t>& ids) {
    Recordings recordings;
    if (ids.empty()) {
        return recordings;
    }
    shard.for_each<RecordingRow>(
        fmt::format("SELECT {} FROM recordings WHERE recording IN (SELECT id FROM given)",
                    column_list<RecordingRow>()),
        Given::of_ids(ids),
        [&](const RecordingRow& row) { recordings.try_emplace(row.recording, row); });
    if (!std::ranges::all_of(ids, [&](uint64_t id) { return recordings.contains(id); })) {
        throw_incomplete(shard, "recordings");
    }
    return recordings;
}

void set_cohorts(const Recordings& recordings, Slices& slices) {
    for (auto& [event, of_event] : slices) {
        for (Slice& slice : of_event) {
            slice.cohort = recordings.at(slice.recording).cohort;
        }
    }
}

std::vector<Slice> replace_by_roll_ups(Server& shard, std::string_view event,
                                       std::vector<Slice>& slices) {
    std::vector<Slice> roll_ups;
    if (slices.empty()) {
        return roll_ups;
    }
    std::ranges::sort(slices, {}, &Slice::id);
    const auto find = [&](uint64_t id) {
        const auto found = std::ranges::lower_bound(slices, id, {}, &Slice::id);
        return found != slices.end() && found->id == id && found->row_count != 0 ? &*found
                                                                                 : nullptr;
    };
    // The oldest first, so that a later one never pushes aside what `prune` has relied on.
    shard.for_each<RollUpRow>(
        fmt::format("SELECT {} FROM roll_ups WHERE {} ORDER BY committed, slice",
                    column_list<RollUpRow>(), in_given_hours(event, slices)),
        given_slices(slices), [&](const RollUpRow& row) {
            if (std::ranges::all_of(row.slices, find)) {
                for (const uint64_t id : row.slices) {
                    find(id)->row_count = 0;
                }
                roll_ups.push_back({.id = row.slice,
                                    .cohort = row.cohort,
                                    .row_count = row.row_count,
                                    .hour = row.hour});
            }
        });
    std::erase_if(slices, [](const Slice& slice) { return slice.row_count == 0; });
    return roll_ups;
}

Given given_slices(std::span<const Slice> slices) {
    Given given{"slice UInt64, recording UInt64, cohort UInt64"};
    for (const Slice& slice : slices) {
        encode(std::array{slice.id, slice.recording, slice.cohort}, given.rows);
    }
    return given;
}

std::string in_given_slices(std::string_view event, std::span<const Slice> slices) {
    return in_given_hours(event, slices) +
           " AND recording IN (SELECT recording FROM given) AND slice IN (SELECT slice FROM given)";
}

void check_row_count(const Server& shard, std::span<const Slice> slices, uint64_t found) {
    for (const Slice& slice : slices) {
        found -= slice.row_count;
    }
    if (found != 0) {
        throw_incomplete(shard, "samples");
    }
}

void throw_incomplete(const Server& shard, std::string_view what) {
    throw MissingRows(
        fmt::format("{} does not have the {} that were pushed to it", shard.name(), what),
        "try again if a prune is running; or else the server has lost data, and "
        "`ereport fleet push --again` brings it back");
}

}  // namespace ereport::fleet
