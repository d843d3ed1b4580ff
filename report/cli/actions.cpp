#include "report/cli/actions.h"

#include <utility>
#include <vector>

namespace ereport {

int run_action(CommandLine& line, std::span<const Subcommand> actions, const std::string& usage) {
    std::vector<std::string> arguments = line.arguments();
    const std::string name = arguments.empty() ? "" : arguments.front();
    std::string names;
    for (const Subcommand& action : actions) {
        const std::string_view own = action.name.substr(action.name.find(' ') + 1);
        if (own == name) {
            arguments.erase(arguments.begin());
            CommandLine action_line(action, std::move(arguments));
            return action.run(action_line);
        }
        names.append(names.empty() ? "" : &action == &actions.back() ? " or " : ", ").append(own);
    }
    std::vector<std::string> ignored;
    line.positional("ACTION", ignored, names + "; each has its own --help");
    line.parse();
    throw line.usage_error(
        name.empty() ? "an action is required" : "'" + name + "' is not an action", usage);
}

}  // namespace ereport
