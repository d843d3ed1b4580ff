#pragma once

#include "report/output/output_file.h"
#include "report/profile/grouping.h"

namespace ereport {

// One line per stack, sorted: `process;root;...;leaf COUNT`. A count is CPU time in samples of the
// highest rate among the captures, or time waited in microseconds. The profile needs
// Detail.process_name.
void write_folded(const Profile& profile, const Grouping& grouping, OutputFile& output);

}  // namespace ereport
