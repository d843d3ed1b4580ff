#pragma once

#include <cstdint>

#include "format/capture.pb.h"
#include "format/capture/capture_reader.h"

namespace ecap {

// Works out a capture's share of the recorder's running totals.
class SampleBalance {
public:
    // With the first chunk that could be read, and its number of samples.
    void begin(const pb::Chunk& chunk, uint64_t samples);
    // With each chunk. One that `repeats` is another capture's share.
    void add(const pb::Chunk& chunk, bool repeats);
    // Ends this share before `next`, which is of a later segment, and returns the one that goes on.
    SampleBalance cut_before(const pb::Chunk& next);
    // Fills in `summary.sample_totals`, whose `samples` is already counted. Totals that do not
    // balance are noted as damage.
    void finish(CaptureSummary& summary);

private:
    // Adds the growth from `start_` to `latest_`.
    void end_stretch();

    pb::Totals start_;
    pb::Totals latest_;
    bool has_start_ = false;
    bool is_in_stretch_ = false;
    SampleTotals sum_;
    uint64_t written_ = 0;
};

}  // namespace ecap
