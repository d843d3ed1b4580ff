#include "format/capture/columns.h"

#include "format/capture.pb.h"

namespace ecap {

void merge_rows(std::vector<SeriesRow>& rows) {
    std::sort(rows.begin(), rows.end(), [](const SeriesRow& left, const SeriesRow& right) {
        return merging_key(left) < merging_key(right);
    });
    size_t kept = 0;
    for (const SeriesRow& row : rows) {
        if (kept != 0 && merging_key(rows[kept - 1]) == merging_key(row)) {
            add_weight(rows[kept - 1], row);
        } else {
            rows[kept++] = row;
        }
    }
    rows.resize(kept);
}

void fill_series(pb::Chunk& chunk, size_t series, const std::vector<SeriesRow>& rows) {
    fill_rows(add_rows_to(chunk, series), series, rows);
}

void fill_counted(pb::Chunk& chunk, std::string_view name, const std::vector<SeriesRow>& rows) {
    pb::Counted& counted = *chunk.add_counted();
    counted.set_name(std::string(name));
    fill_rows(*counted.mutable_rows(), kCounterSeries, rows);
}

void fill_rows(pb::Samples& columns, size_t series, const std::vector<SeriesRow>& rows) {
    const auto of_stacks = [](auto RowStacks::*field) {
        return [field](const SeriesRow& row) { return row.stacks.*field; };
    };
    fill_column(*columns.mutable_count(), rows, &SeriesRow::count);
    fill_column(*columns.mutable_thread(), rows, &SeriesRow::thread);
    fill_column(*columns.mutable_cpu_plus_one(), rows, &SeriesRow::cpu_plus_one);
    fill_column(*columns.mutable_queueing(), rows, &SeriesRow::queueing);
    fill_deltas(*columns.mutable_user_stack_delta(), rows, of_stacks(&RowStacks::user));
    fill_deltas(*columns.mutable_kernel_stack_delta(), rows, of_stacks(&RowStacks::kernel));
    fill_deltas(*columns.mutable_interpreter_stack_delta(), rows,
                of_stacks(&RowStacks::interpreter));
    fill_column(*columns.mutable_ending(), rows, of_stacks(&RowStacks::ending));
    fill_column(*columns.mutable_interpreter_ending(), rows,
                of_stacks(&RowStacks::interpreter_ending));
    fill_deltas(*columns.mutable_time_ns_delta(), rows, &SeriesRow::time_ns);
    for (size_t value = 0; value < kMostValues; ++value) {
        fill_column(value_column(columns, series, value), rows,
                    [value](const SeriesRow& row) { return row.values[value]; });
    }
}

}  // namespace ecap
