#pragma once

#include "format/elf/module.h"
#include "record/source/perf_data/recorded_files.h"
#include "report/symbols/file_finder.h"

namespace ereport {

// Looks wherever symbols are looked for.
erecord::BuildFiles search_for_build(FileFinder& finder, const ecap::Module& wanted);

}  // namespace ereport
