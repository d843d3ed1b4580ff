#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "report/import/perf_files.h"
#include "report/symbols/symbolizer.h"

namespace ereport {

// Makes a capture of a perf.data, through the recorder's own stages, and hands it over in pieces.
// What could not be read or told is among its warnings. Throws Error where nothing can be read.
void import_perf_data(PerfFiles files, const SymbolOptions& symbols,
                      const std::function<void(std::string_view)>& write);

// About those of --symbols, such as a perf map.
std::vector<Warning> paths_of_no_use_to_import(const std::vector<std::string>& paths);

}  // namespace ereport
