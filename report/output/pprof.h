#pragma once

#include "report/output/output_file.h"
#include "report/profile/profile.h"

namespace ereport {

// A gzipped profile.proto. Whatever Detail the profile has of sources, processes and threads
// becomes labels.
void write_pprof(const Profile& profile, OutputFile& output);

}  // namespace ereport
