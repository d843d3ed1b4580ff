#include "record/capture/columns.h"

#include <tuple>

#include "format/capture.pb.h"

namespace erecord {

static_assert(static_cast<int>(Ending::kStackSwitch) == ecap::pb::STACK_SWITCH);
static_assert(static_cast<int>(Ending::kTruncated) == WALK_TRUNCATED);

void fill_samples(ecap::pb::Samples& columns, std::vector<SampleRow>& rows) {
    const auto key = [](const SampleRow& row) {
        return std::tie(row.time_ns, row.thread, row.stacks);
    };
    std::ranges::sort(rows, {}, key);
    size_t kept = 0;
    for (const SampleRow& row : rows) {
        if (kept != 0 && key(rows[kept - 1]) == key(row)) {
            rows[kept - 1].count += row.count;
            rows[kept - 1].blocked_ns += row.blocked_ns;
            rows[kept - 1].runnable_ns += row.runnable_ns;
        } else {
            rows[kept++] = row;
        }
    }
    rows.resize(kept);

    const auto of_stacks = [](auto Stacks::*field) {
        return [field](const SampleRow& row) { return row.stacks.*field; };
    };
    fill(*columns.mutable_count(), rows, &SampleRow::count);
    fill(*columns.mutable_thread(), rows, &SampleRow::thread);
    fill_deltas(*columns.mutable_user_stack_delta(), rows, of_stacks(&Stacks::user));
    fill_deltas(*columns.mutable_kernel_stack_delta(), rows, of_stacks(&Stacks::kernel));
    fill_deltas(*columns.mutable_interpreter_stack_delta(), rows, of_stacks(&Stacks::interpreter));
    fill(*columns.mutable_ending(), rows, of_stacks(&Stacks::ending));
    fill(*columns.mutable_interpreter_ending(), rows, of_stacks(&Stacks::interpreter_ending));
    fill_deltas(*columns.mutable_time_ns_delta(), rows, &SampleRow::time_ns);
    fill(*columns.mutable_blocked_ns(), rows, &SampleRow::blocked_ns);
    fill(*columns.mutable_runnable_ns(), rows, &SampleRow::runnable_ns);
}

}  // namespace erecord
