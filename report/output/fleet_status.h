#pragma once

#include "report/fleet/status.h"
#include "report/output/output_file.h"

namespace ereport {

void write_fleet_status(const fleet::Status& status, OutputFile& output);
void write_fleet_status_json(const fleet::Status& status, OutputFile& output);

}  // namespace ereport
