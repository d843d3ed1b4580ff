#include "format/capture/wait_columns.h"

#include <algorithm>
#include <tuple>

#include "format/base/time_units.h"
#include "format/capture.pb.h"

namespace ecap {
namespace {

// A briefer one is not worth its bytes: its class tells its length well enough.
constexpr uint64_t kShortestWithTimeNs = kMillisecond;

auto merging_key(const EndedWaitRow& row) {
    return std::tuple(merging_key(row.waiter), row.end.lock, row.end.by, merging_key(row.waker),
                      row.end.length_class);
}

}  // namespace

void fill_ended_waits(pb::Chunk& chunk, std::vector<EndedWaitRow> rows) {
    std::ranges::sort(rows, {}, [](const EndedWaitRow& row) { return merging_key(row); });
    std::vector<SeriesRow> waiters;
    std::vector<SeriesRow> wakers;
    std::vector<WaitEnd> ends;
    for (size_t id = 0; id < rows.size(); ++id) {
        const EndedWaitRow& row = rows[id];
        if (id > 0 && merging_key(rows[id - 1]) == merging_key(row)) {
            add_weight(waiters.back(), row.waiter);
        } else {
            waiters.push_back(row.waiter);
            wakers.push_back({.thread = row.waker.thread, .stacks = row.waker.stacks, .count = 0});
            ends.push_back({{}, row.end.lock, row.end.length_class, row.end.by});
        }
        if (row.end.longest.length_ns >= kShortestWithTimeNs) {
            ends.back().longest.take_longer(row.end.longest);
        }
    }
    pb::EndedWaits& parts = *chunk.mutable_ended_waits();
    fill_rows(*parts.mutable_waiters(), kWaitSeries, waiters);
    fill_rows(*parts.mutable_wakers(), kWaitSeries, wakers);
    pb::WaitEnds& columns = *parts.mutable_ends();
    fill_column(*columns.mutable_by(), ends, &WaitEnd::by);
    fill_column(*columns.mutable_length_class(), ends, &WaitEnd::length_class);
    fill_column(*columns.mutable_longest_us(), ends,
                [](const WaitEnd& end) { return end.longest.length_ns / kMicrosecond; });
    fill_deltas(*columns.mutable_start_us_delta(), ends,
                [](const WaitEnd& end) { return end.longest.start_ns / kMicrosecond; });
    fill_column(*columns.mutable_lock(), ends, &WaitEnd::lock);
}

}  // namespace ecap
