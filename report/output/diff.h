#pragma once

#include "report/output/top.h"
#include "report/profile/comparison.h"

namespace ereport {

void write_diff(const Profile& before, const Profile& after, const Comparison& comparison,
                const TableOptions& options, size_t reserved_lines, OutputFile& output);

// "CPU time +12.0%; 2 changes beyond sampling noise".
std::string describe_comparison(const Profile& before, const Profile& after,
                                const Comparison& comparison);

}  // namespace ereport
