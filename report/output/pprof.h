#pragma once

#include "report/output/output_file.h"
#include "report/profile/profile.h"

namespace ereport {

// A gzipped profile.proto. Whatever Detail the profile has of sources, processes and threads
// becomes labels. `opens_on_waits` makes time off the CPU the default sample type.
void write_pprof(const Profile& profile, bool opens_on_waits, OutputFile& output);

}  // namespace ereport
