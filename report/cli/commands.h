#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/cli/command_line.h"

namespace ereport {

struct Command {
    std::string_view name;
    std::string_view summary;
    // Indented lines, each with its newline.
    std::string_view examples;
    // Returns the exit status.
    int (*run)(CommandLine&);
};

// Each is defined in the file of its name, and has a row in commands.cpp.
extern const Command kTop;
extern const Command kInfo;
extern const Command kHtml;
extern const Command kDiff;
extern const Command kFolded;
extern const Command kPprof;
extern const Command kSqlite;
extern const Command kCheck;
extern const Command kPack;
extern const Command kSymbols;
extern const Command kSymbolize;

// Throws a usage Error where what should name a capture is no file, but a command.
void reject_misplaced_command(const std::string& word);

// `arguments` are those after the program's name.
int run_command(std::vector<std::string> arguments);

}  // namespace ereport
