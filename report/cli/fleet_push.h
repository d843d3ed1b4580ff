#pragma once

#include <string>
#include <vector>

#include "report/cli/command_line.h"

namespace ereport {

// Declares --db, parses the line, and returns the URLs. Throws a usage Error for none.
std::vector<std::string> parse_with_databases(
    CommandLine& line, const std::string& help = "Any shard of the fleet; required");

int run_fleet_push(CommandLine& line);

}  // namespace ereport
