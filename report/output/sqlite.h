#pragma once

#include "report/output/output_file.h"
#include "report/profile/profile.h"

namespace ereport {

// The database of schema.sql. The profile needs all Detail.
void write_sqlite(const Profile& profile, OutputFile& output);

}  // namespace ereport
