#include "format/base/perf_map_line.h"

#include <charconv>

namespace ecap {
namespace {

constexpr std::string_view kBlanks = " \t";

// Takes a number and the blanks after it off the front.
std::optional<uint64_t> take_hex(std::string_view& text) {
    text.remove_prefix(text.starts_with("0x") || text.starts_with("0X") ? 2 : 0);
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
    text.remove_prefix(end - text.data());
    const size_t next = text.find_first_not_of(kBlanks);
    if (error != std::errc{} || next == 0 || next == std::string_view::npos) {
        return std::nullopt;
    }
    text.remove_prefix(next);
    return value;
}

}  // namespace

std::optional<PerfMapLine> PerfMapLine::parse(std::string_view line) {
    line = line.substr(0, kMostBytes);
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
    const std::optional<uint64_t> start = take_hex(line);
    const std::optional<uint64_t> size = take_hex(line);
    if (!start || !size || *start + *size <= *start) {
        return std::nullopt;
    }
    return PerfMapLine{*start, *start + *size, line};
}

}  // namespace ecap
