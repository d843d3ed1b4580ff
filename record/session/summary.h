#pragma once

#include <cstdint>
#include <string>

#include "format/capture/capture_reader.h"
#include "format/capture/capture_writer.h"
#include "record/aggregate/aggregator.h"
#include "record/output/destination.h"
#include "record/session/options.h"

namespace erecord {

// What only the rest of the session knows.
struct Remarks {
    // Empty unless the rate was lowered.
    std::string lowered_rate;
    // Empty unless no sample was taken.
    std::string why_no_samples;
    std::vector<ecap::RunningNote> notes;
};

// The last lines of a run. With -q, only its losses.
std::string summarize(const Options& options, const Written& written,
                      const ecap::RunningTotals& totals, const AggregateTotals& aggregate,
                      const ecap::RecorderCost& cost, const Remarks& remarks);

}  // namespace erecord
