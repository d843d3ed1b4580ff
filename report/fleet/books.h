#pragma once

#include "format/capture/capture_reader.h"
#include "report/fleet/rows.h"

// A segment's summary in its row, and back.
namespace ereport::fleet {

// Without what ties it to other tables.
SegmentRow row_of(const ecap::LoneSegment& segment);

// Whether a copy of that worth differs from the other in its names at most, or is better.
inline bool is_as_complete(uint64_t worth, uint64_t other) {
    return worth >> 32 >= other >> 32;
}

// Its times are still Unix times, as its origin is not known yet.
ecap::CaptureSummary summary_of(const SegmentRow& row);
void set_origin(ecap::CaptureSummary& summary, const ecap::Origin& origin);

// Adds the next segment of the recording. False where a gap or a flaw keeps them apart.
bool extend(ecap::CaptureSummary& summary, const SegmentRow& next);

}  // namespace ereport::fleet
