#pragma once

#include "report/output/top.h"
#include "report/profile/wait_table.h"

namespace ereport {

// `reserved_lines` of a terminal are left for warnings.
void write_waits(const Profile& profile, const WaitTable& table, const TableOptions& options,
                 size_t reserved_lines, OutputFile& output);
void write_waits_json(const Profile& profile, const WaitTable& table, const TableOptions& options,
                      OutputFile& output);

// As scripts know it, such as "interrupt".
std::string_view name_of_ender(ecap::EndedBy by);
// With three digits, down to microseconds.
std::string format_wait(uint64_t nanoseconds);
// Of their longest. Negative for one that began before a rotated file.
double start_in_seconds(const EndedWaits& waits);

}  // namespace ereport
