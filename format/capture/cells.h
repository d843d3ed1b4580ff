// Reading the columns of a chunk.
#pragma once

#include <algorithm>
#include <cstdint>

#include "format/base/limits.h"
#include "format/capture/input.h"

namespace ecap {

template <typename... Columns>
int count_rows(const Input& input, const Columns&... columns) {
    const int rows = std::max({columns.size()...});
    if (((!columns.empty() && columns.size() != rows) || ...)) {
        throw input.refusal("the columns of a table differ in length");
    }
    return rows;
}

// Unsigned, so that adding a negative delta wraps as it should.
template <typename Column>
uint64_t cell(const Column& column, int row) {
    return column.empty() ? 0 : static_cast<uint64_t>(column.Get(row));
}

inline uint64_t checked_time(const Input& input, uint64_t nanoseconds) {
    if (nanoseconds >= limits::kQuantity) {
        throw input.refusal("a time is past the limit of 2^62 ns");
    }
    return nanoseconds;
}

}  // namespace ecap
