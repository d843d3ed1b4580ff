// The part of SegmentReader for the waits that have ended.
#include <algorithm>

#include "format/base/length_classes.h"
#include "format/capture.pb.h"
#include "format/capture/cells.h"
#include "format/capture/segment_reader.h"

namespace ecap {

void SegmentReader::add_ended_waits(const pb::Chunk& chunk) {
    const pb::EndedWaits& parts = chunk.ended_waits();
    if (!chunk.has_ended_waits()) {
        return;
    }
    Segment::Series waiters;
    Segment::Series wakers;
    add_rows(chunk, parts.waiters(), kWaitSeries, waiters);
    add_rows(chunk, parts.wakers(), kWaitSeries, wakers);
    const pb::WaitEnds& ends = parts.ends();
    const size_t rows = waiters.rows.size();
    const size_t end_rows = count_rows(input_, ends.by(), ends.length_class(), ends.longest_us(),
                                       ends.start_us_delta(), ends.lock());
    if ((end_rows != 0 && end_rows != rows) ||
        (!wakers.rows.empty() && wakers.rows.size() != rows)) {
        throw input_.refusal("the columns of a table differ in length");
    }
    input_.charge(rows * sizeof(Segment::EndedWait));
    wakers.rows.resize(rows);
    const auto to_ns = [this](uint64_t us) {
        return checked_time(input_, std::min(us, UINT64_MAX / kMicrosecond) * kMicrosecond);
    };
    uint64_t start_us = 0;
    for (int row = 0; row < static_cast<int>(rows); ++row) {
        start_us += cell(ends.start_us_delta(), row);
        const uint64_t by = cell(ends.by(), row);
        const WaitEnd end{
            .longest = {to_ns(cell(ends.longest_us(), row)), to_ns(start_us)},
            .lock = checked(kNode, cell(ends.lock(), row)),
            .length_class = static_cast<uint8_t>(
                std::min<uint64_t>(cell(ends.length_class(), row), LAST_LENGTH_CLASS)),
            .by = by <= pb::WaitEnds::By_MAX ? static_cast<EndedBy>(by) : EndedBy::kUnknown};
        segment_.ended_waits.push_back(
            {waiters.rows[row], wakers.rows[row], waiters.values[row], end});
    }
}

// A wait is still of use without its waker or its lock.
void SegmentReader::drop_unusable_waits() {
    std::erase_if(segment_.ended_waits, [this](const Segment::EndedWait& row) {
        return row.waiter.count == 0 || leads_to_lost_row(row.waiter);
    });
    for (Segment::EndedWait& row : segment_.ended_waits) {
        row.waker = leads_to_lost_row(row.waker) ? Segment::Sample() : row.waker;
        row.end.lock = lost_[kNode][row.end.lock] ? 0 : row.end.lock;
    }
}

}  // namespace ecap
