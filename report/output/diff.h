#pragma once

#include <optional>

#include "report/output/top.h"
#include "report/profile/comparison.h"

namespace ereport {

void write_diff(const Profile& before, const Profile& after, const Comparison& comparison,
                const TableOptions& options, size_t reserved_lines, OutputFile& output);
void write_diff_json(const Profile& before, const Profile& after, const Comparison& comparison,
                     const TableOptions& options, std::optional<double> fail_above,
                     OutputFile& output);

// "CPU time +12.0%; 2 changes beyond sampling noise".
std::string describe_comparison(const Comparison& comparison);
// "command make on ci, 10.0 s at 99 Hz: 990 samples, 10.0 s of CPU".
std::string describe_side(const Profile& profile, const Comparison::Side& side);

}  // namespace ereport
