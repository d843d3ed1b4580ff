#pragma once

#include <algorithm>
#include <functional>
#include <string_view>
#include <tuple>
#include <vector>

#include "format/capture/series.h"

namespace ecap {

namespace pb {
class Chunk;
class Samples;
}  // namespace pb

// The stacks of a row, as ids of its segment. 0 is the empty stack.
struct RowStacks {
    uint32_t user = 0;
    uint32_t kernel = 0;
    uint32_t interpreter = 0;
    // Each is an Ending of capture.proto.
    uint8_t ending = 0;
    uint8_t interpreter_ending = 0;
};

// A row of a series, on its way into a chunk.
struct SeriesRow {
    // Since the recording began; 0 without a timeline.
    uint64_t time_ns = 0;
    uint32_t thread = 0;
    RowStacks stacks;
    uint32_t count = 1;
    uint32_t cpu_plus_one = 0;
    Values values{};
    Queueing queueing = Queueing::kNone;
};

// Writes one field of every row into a column, unless it is 0 throughout.
template <typename Column, typename Rows, typename Field>
void fill_column(Column& column, const Rows& rows, Field field) {
    const auto value = [&field](const auto& row) {
        return static_cast<typename Column::value_type>(std::invoke(field, row));
    };
    if (std::ranges::any_of(rows, value)) {
        column.Reserve(static_cast<int>(rows.size()));
        for (const auto& row : rows) {
            column.Add(value(row));
        }
    }
}

template <typename Column, typename Rows, typename Field>
void fill_deltas(Column& column, const Rows& rows, Field field) {
    fill_column(column, rows, field);
    uint64_t previous = 0;
    for (auto& entry : column) {
        const auto value = static_cast<uint64_t>(entry);
        entry = static_cast<int64_t>(value - previous);
        previous = value;
    }
}

// What rows must share to be merged, as few words, which compare faster than the fields.
inline auto merging_key(const SeriesRow& row) {
    const RowStacks& stacks = row.stacks;
    return std::tuple(row.time_ns, uint64_t{row.thread} << 32 | row.cpu_plus_one,
                      uint64_t{stacks.user} << 32 | stacks.kernel,
                      uint64_t{stacks.interpreter} << 24 | stacks.ending << 16 |
                          stacks.interpreter_ending << 8 | static_cast<uint8_t>(row.queueing));
}

inline void add_weight(SeriesRow& row, const SeriesRow& other) {
    row.count += other.count;
    for (size_t value = 0; value < kMostValues; ++value) {
        row.values[value] += other.values[value];
    }
}

// Sorts the rows, which makes the differences small, and merges equal ones.
void merge_rows(std::vector<SeriesRow>& rows);
// As they stand.
void fill_series(pb::Chunk& chunk, size_t series, const std::vector<SeriesRow>& rows);
void fill_counted(pb::Chunk& chunk, std::string_view name, const std::vector<SeriesRow>& rows);
// With the values of that series.
void fill_rows(pb::Samples& columns, size_t series, const std::vector<SeriesRow>& rows);

}  // namespace ecap
