#include "report/cli/commands.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "report/base/exit_status.h"
#include "report/output/output_file.h"

namespace ereport {
namespace {

// In the order of --help.
constexpr const Subcommand* kCommands[] = {
    &kTop,        //
    &kTree,       //
    &kAnnotate,   //
    &kWaits,      //
    &kInfo,       //
    &kHtml,       //
    &kDiff,       //
    &kFolded,     //
    &kPprof,      //
    &kFirefox,    //
    &kSqlite,     //
    &kPgo,        //
    &kCheck,      //
    &kPack,       //
    &kImport,     //
    &kFleet,      //
    &kSymbols,    //
    &kSymbolize,  //
};

constexpr std::string_view kOpening = R"(Examples:
  ereport                                 the hottest functions in profile.ecap
  ereport tree --invert                   who calls them
  ereport annotate parse --asm            the hot lines and instructions of one
  ereport waits --min-wait 100ms          why threads stalled, and who held the lock
  ereport rotated/ --from 14:03 --to +1m  one minute out of a folder of captures
  ereport html night.ecap -o night.html   a flame graph to open in a browser
  ereport diff before.ecap after.ecap     what got slow
  ereport info night.ecap                 its origin, what was lost, which symbols it needs
  ereport pprof *.ecap -s out -o x.pb.gz  merge captures, with the debug files in out/

Turns the captures that erecord writes into reports.

Usage: ereport [COMMAND] [OPTIONS] [CAPTURE...]

Commands:
)";

constexpr std::string_view kClosing = R"(
The default command is top, and the default capture is profile.ecap. `-` is standard input.
A CAPTURE may also be a folder of them, or a perf.data. --db URL reads a fleet's database instead.
`ereport COMMAND --help` has each command's options; --version shows the version.

Exit status: 0 with output, 1 failure, 2 wrong usage, 3 a flaw found by check or --strict,
4 a row that grew past diff --fail-above.
)";

const Subcommand* find_command(std::string_view name) {
    const auto* found = std::ranges::find(kCommands, name, &Subcommand::name);
    return found != std::end(kCommands) ? *found : nullptr;
}

int print(std::string_view text) {
    OutputFile output("-");
    output.write(text);
    output.commit();
    return kExitSuccess;
}

std::string overall_help() {
    std::string help(kOpening);
    for (const Subcommand* command : kCommands) {
        help += fmt::format("  {:<11}{}\n", command->name, command->summary);
    }
    return help += kClosing;
}

bool is_file(const std::string& word) {
    return ::access(word.c_str(), F_OK) == 0;
}

// Without this, a mistyped command would be reported as a missing capture.
void reject_unknown_command(const std::string& word) {
    if (!word.empty() && !word.starts_with('-') && word.find_first_of("./") == word.npos &&
        !is_file(word)) {
        throw ecap::Error(fmt::format("'{}' is neither a command nor a file", word),
                          "`ereport --help` lists the commands", kExitUsage);
    }
}

}  // namespace

void reject_misplaced_command(const std::string& word) {
    if (find_command(word) && !is_file(word)) {
        throw ecap::Error(fmt::format("the command '{}' must come first", word),
                          fmt::format("ereport {} [OPTIONS] [CAPTURE...]", word), kExitUsage);
    }
}

int run_command(std::vector<std::string> arguments) {
    if (arguments.size() == 2 && arguments[0] == "help") {
        arguments = {arguments[1], "--help"};
    }
    const std::string first = arguments.empty() ? "" : arguments.front();
    if (first == "-h" || first == "--help" || first == "help") {
        return print(overall_help());
    }
    if (first == "--version") {
        return print("ereport " ERECORD_VERSION "\n");
    }
    const Subcommand* command = find_command(first);
    if (command) {
        arguments.erase(arguments.begin());
    } else {
        reject_unknown_command(first);
        command = &kTop;
    }
    CommandLine line(*command, std::move(arguments));
    return command->run(line);
}

}  // namespace ereport
