#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/cli/command_line.h"
#include "report/profile/load_options.h"

namespace ereport {

// The filters of every report, as typed.
class FilterOptions {
public:
    void declare(CommandLine& line);
    // After the line is parsed. Throws a usage Error.
    void apply_to(LoadOptions& options) const;

private:
    std::string from_, to_, min_age_, max_age_;
    std::vector<std::string> pids_, tids_, comms_, hosts_, labels_, focus_, ignore_, files_;
    std::vector<std::string> causes_;
    std::string min_wait_;
    bool no_idle_ = false;
};

// `parts` are KEY=VALUE or T..T, from `option`. Each takes the place of the filter of its kind.
LoadOptions narrowed(LoadOptions options, const std::vector<std::string>& parts,
                     std::string_view option);

// Throws a usage Error.
uint32_t parse_number(std::string_view text, std::string_view option);
// A percentage from 0 to `most`. Throws likewise.
double parse_share(std::string_view text, std::string_view option, double most);

}  // namespace ereport
