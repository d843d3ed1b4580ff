#pragma once

#include <cstdint>
#include <string>

#include "format/capture/capture_reader.h"
#include "format/capture/capture_writer.h"
#include "record/aggregate/aggregator.h"
#include "record/output/destination.h"
#include "record/session/options.h"

namespace erecord {

// The last lines of a run. With -q, only its losses.
std::string summarize(const Options& options, const Written& written,
                      const ecap::RunningTotals& totals, const AggregateTotals& aggregate,
                      const ecap::RecorderCost& cost, std::string_view lowered_rate);

}  // namespace erecord
