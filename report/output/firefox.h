#pragma once

#include <optional>

#include "report/output/output_file.h"
#include "report/profile/profile.h"

namespace ereport {

// The Firefox Profiler's processed format. The profile needs its threads, times and ended waits.
void write_firefox(const Profile& profile, bool is_gzipped, OutputFile& output);

// Where samples have no times of their own.
std::optional<Warning> warning_about_order(const Profile& profile);

}  // namespace ereport
