#pragma once

#include <cstdint>
#include <string>

#include "record/capture/chunk_writer.h"
#include "record/capture/destination.h"
#include "record/options.h"
#include "record/sample_processor.h"

namespace erecord {

// The last lines of a run. With -q, only its losses.
std::string summarize(const Options& options, const Written& written, const Accounts& accounts,
                      const Processed& processed);

}  // namespace erecord
