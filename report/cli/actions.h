#pragma once

#include <span>
#include <string>

#include "report/cli/commands.h"

namespace ereport {

// For a command whose first word chooses among `actions`, which are named "COMMAND ACTION".
int run_action(CommandLine& line, std::span<const Subcommand> actions, const std::string& usage);

}  // namespace ereport
