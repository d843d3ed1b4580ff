#pragma once

#include <string>
#include <vector>

#include "report/annotate/annotator.h"
#include "report/cli/command_line.h"
#include "report/profile/load_options.h"

namespace ereport {

// What the commands that show code have in common: --asm, --intel, --source and --source-map.
class CodeOptions {
public:
    void declare(CommandLine& line);

    bool has_places() const { return !folders_.empty() || !mappings_.empty(); }
    // After parsing. Throws for a place that does not exist, and for --asm without a disassembler.
    AnnotateOptions for_annotator(const LoadOptions& load) const;

private:
    bool with_instructions_ = false;
    bool in_intel_syntax_ = false;
    std::vector<std::string> folders_;
    std::vector<std::string> mappings_;
};

}  // namespace ereport
