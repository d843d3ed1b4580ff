#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "format/base/error.h"
#include "report/fleet/clickhouse/server.h"
#include "report/fleet/rows.h"
#include "report/input/calendar.h"

// Which rows of a shard count. Whatever reads samples first settles that here, and then names
// those slices in each query. So pushes that go on meanwhile change nothing of its answer.
namespace ereport::fleet {

// Of `samples`, or a roll-up's in `hourly`, where `recording` is 0.
struct Slice {
    uint64_t id = 0;
    uint64_t recording = 0;
    uint64_t cohort = 0;
    uint64_t row_count = 0;
    uint32_t hour = 0;
};

using Recordings = std::map<uint64_t, RecordingRow>;
// By event.
using Slices = std::map<std::string, std::vector<Slice>, std::less<>>;

// The condition for the segments that have any time in it.
std::string overlapping(const Window& window);

struct SegmentQuery {
    std::string condition;
    bool with_health = false;
    bool with_chunks = false;
};

// The copy that counts of each, by recording and then in their order.
void for_each_segment(Server& shard, const SegmentQuery& query,
                      const std::function<void(SegmentRow&)>& visit);

// Their cohorts are not known yet.
void add_slices(const SegmentRow& segment,
                const std::function<bool(std::string_view event, uint32_t hour)>& is_wanted,
                Slices& slices);

// Throws Error unless it finds all.
Recordings read_recordings(Server& shard, const std::vector<uint64_t>& ids);
void set_cohorts(const Recordings& recordings, Slices& slices);

// Takes out those that roll-ups stand for, and returns the roll-ups. One is used only if all of its
// slices are there, so none that has a copy which no longer counts.
std::vector<Slice> replace_by_roll_ups(Server& shard, std::string_view event,
                                       std::vector<Slice>& slices);

// The table `given`, and a condition for the rows of its slices that the index can use.
Given given_slices(std::span<const Slice> slices);
std::string in_given_slices(std::string_view event, std::span<const Slice> slices);

struct MissingRows : ecap::Error {
    using Error::Error;
};

// Throws MissingRows unless `found` is the number of their rows.
void check_row_count(const Server& shard, std::span<const Slice> slices, uint64_t found);
// `what` is such as "stacks".
[[noreturn]] void throw_incomplete(const Server& shard, std::string_view what);

}  // namespace ereport::fleet
