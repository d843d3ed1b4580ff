#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/cli/command_line.h"

namespace ereport {

struct Subcommand {
    std::string_view name;
    std::string_view summary;
    // Indented lines, each with its newline.
    std::string_view examples;
    // Returns the exit status.
    int (*run)(CommandLine&);
};

// Each is defined in NAME_command.cpp, and has a row in commands.cpp.
extern const Subcommand kTop;
extern const Subcommand kTree;
extern const Subcommand kAnnotate;
extern const Subcommand kWaits;
extern const Subcommand kInfo;
extern const Subcommand kHtml;
extern const Subcommand kDiff;
extern const Subcommand kFolded;
extern const Subcommand kPprof;
extern const Subcommand kFirefox;
extern const Subcommand kSqlite;
extern const Subcommand kPgo;
extern const Subcommand kCheck;
extern const Subcommand kPack;
extern const Subcommand kImport;
extern const Subcommand kFleet;
extern const Subcommand kSymbols;
extern const Subcommand kSymbolize;

// Throws a usage Error where what should name a capture is no file, but a command.
void reject_misplaced_command(const std::string& word);

// `arguments` are those after the program's name.
int run_command(std::vector<std::string> arguments);

}  // namespace ereport
