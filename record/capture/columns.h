#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "record/capture/segment_builder.h"

namespace ecap::pb {
class Samples;
}

namespace erecord {

// Writes one field of every row into a column, unless it is 0 throughout.
template <typename Column, typename Rows, typename Field>
void fill(Column& column, const Rows& rows, Field field) {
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
    fill(column, rows, field);
    uint64_t previous = 0;
    for (auto& entry : column) {
        const auto value = static_cast<uint64_t>(entry);
        entry = static_cast<int64_t>(value - previous);
        previous = value;
    }
}

// Sorts the rows, which makes the differences small, and merges equal ones.
void fill_samples(ecap::pb::Samples& columns, std::vector<SampleRow>& rows);

}  // namespace erecord
