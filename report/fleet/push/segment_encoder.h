#pragma once

#include "format/capture/capture_reader.h"
#include "report/fleet/push/batch.h"

namespace ereport::fleet {

// Adds all of a segment to the batch, as an attempt of its own. `row` comes from row_of(). Returns
// the hours of its slices.
std::vector<uint32_t> encode_segment(const ecap::LoneSegment& segment, SegmentRow row,
                                     SentRows& sent, Batch& batch);

}  // namespace ereport::fleet
