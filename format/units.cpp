#include "format/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "format/error.h"

namespace ecap {
namespace {

struct Unit {
    std::string_view suffix;
    double factor;
};

constexpr double kKi = 1024;
constexpr double kMi = kKi * kKi;
constexpr double kGi = kMi * kKi;
constexpr Unit kDurationUnits[] = {{"", 1e9},     {"ns", 1},     {"us", 1e3}, {"ms", 1e6},
                                   {"s", 1e9},    {"sec", 1e9},  {"m", 60e9}, {"min", 60e9},
                                   {"h", 3600e9}, {"d", 86400e9}};
constexpr Unit kSizeUnits[] = {{"", 1},      {"b", 1},    {"k", kKi},  {"kb", kKi},
                               {"kib", kKi}, {"m", kMi},  {"mb", kMi}, {"mib", kMi},
                               {"g", kGi},   {"gb", kGi}, {"gib", kGi}};

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view kBlanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
    return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::optional<uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
    text = trimmed(text);
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    if (error != std::errc() || !(number >= 0)) {
        return std::nullopt;
    }
    std::string suffix(trimmed(text.substr(end - text.data())));
    std::ranges::transform(suffix, suffix.begin(), [](unsigned char c) { return std::tolower(c); });
    const auto unit = std::ranges::find(units, suffix, &Unit::suffix);
    constexpr double kLargest = 4e18;
    if (unit == units.end() || number * unit->factor > kLargest) {
        return std::nullopt;
    }
    return std::llround(number * unit->factor);
}

}  // namespace

std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view option) {
    if (const auto nanoseconds = parse_quantity(text, kDurationUnits)) {
        return std::chrono::nanoseconds(*nanoseconds);
    }
    throw Error(fmt::format("{}: '{}' is not a duration", option, text),
                "write 500ms, 1.5s, 5m, 1h or bare seconds");
}

uint64_t parse_size(std::string_view text, std::string_view option) {
    if (const auto bytes = parse_quantity(text, kSizeUnits)) {
        return *bytes;
    }
    throw Error(fmt::format("{}: '{}' is not a size", option, text),
                "write 512K, 64M, 64MB, 1.5GiB or a bare number");
}

std::string format_size(uint64_t bytes) {
    const auto size = static_cast<double>(bytes);
    if (size < kKi) {
        return fmt::format("{} B", bytes);
    }
    if (size < kMi) {
        return fmt::format("{:.1f} KiB", size / kKi);
    }
    return size < kGi ? fmt::format("{:.1f} MiB", size / kMi)
                      : fmt::format("{:.1f} GiB", size / kGi);
}

std::string format_count(uint64_t count) {
    std::string digits = std::to_string(count);
    for (size_t group = digits.size(); group > 3; group -= 3) {
        digits.insert(group - 3, ",");
    }
    return digits;
}

}  // namespace ecap
