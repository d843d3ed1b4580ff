#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

// LLVM's sample profile. Its names belong to the binary that it is of.
namespace ereport {

struct LineKey {
    uint16_t offset = 0;  // from the line of the function's name; it wraps
    uint32_t discriminator = 0;

    auto operator<=>(const LineKey&) const = default;
};

struct LineCounts {
    double runs = 0;
    std::map<std::string_view, double> calls;  // by the function that is called
};

// Of a function, or of one inlined call of it.
struct FunctionCounts {
    double entries = 0;
    // Runs times bytes, over all its instructions, by which clang tells whether it is hot.
    double total = 0;
    std::map<LineKey, LineCounts> lines;
    std::map<std::pair<LineKey, std::string_view>, FunctionCounts> inlined;
};

// By mangled name.
using SampleProfile = std::map<std::string_view, FunctionCounts>;

// The format cannot quote, and one line that clang cannot parse would fail the build.
bool fits_sample_profile(std::string_view name);

// The text format, with the hottest function first.
std::string format_sample_profile(const SampleProfile& profile);

}  // namespace ereport
