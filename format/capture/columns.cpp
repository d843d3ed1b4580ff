#include "format/capture/columns.h"

#include <tuple>

#include "format/capture.pb.h"

namespace ecap {

void merge_rows(std::vector<SeriesRow>& rows) {
    // As few words, which compare faster than the fields.
    const auto key = [](const SeriesRow& row) {
        const RowStacks& stacks = row.stacks;
        return std::tuple(
            row.time_ns, uint64_t{row.thread} << 32 | row.cpu_plus_one,
            uint64_t{stacks.user} << 32 | stacks.kernel,
            uint64_t{stacks.interpreter} << 16 | stacks.ending << 8 | stacks.interpreter_ending);
    };
    std::sort(rows.begin(), rows.end(), [key](const SeriesRow& left, const SeriesRow& right) {
        return key(left) < key(right);
    });
    size_t kept = 0;
    for (const SeriesRow& row : rows) {
        if (kept != 0 && key(rows[kept - 1]) == key(row)) {
            rows[kept - 1].count += row.count;
            for (size_t value = 0; value < kMostValues; ++value) {
                rows[kept - 1].values[value] += row.values[value];
            }
        } else {
            rows[kept++] = row;
        }
    }
    rows.resize(kept);
}

void fill_series(pb::Chunk& chunk, size_t series, const std::vector<SeriesRow>& rows) {
    pb::Samples& columns = add_rows_to(chunk, series);
    const auto of_stacks = [](auto RowStacks::*field) {
        return [field](const SeriesRow& row) { return row.stacks.*field; };
    };
    fill_column(*columns.mutable_count(), rows, &SeriesRow::count);
    fill_column(*columns.mutable_thread(), rows, &SeriesRow::thread);
    fill_column(*columns.mutable_cpu_plus_one(), rows, &SeriesRow::cpu_plus_one);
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
