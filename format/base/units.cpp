#include "format/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/base/time_units.h"

namespace ecap {
namespace {

struct Unit {
    std::string_view suffix;
    double factor;
};

constexpr double kKi = 1024;
constexpr double kMi = kKi * kKi;
constexpr double kGi = kMi * kKi;
constexpr Unit kDurationUnits[] = {
    {"", 1e9},        {"ns", 1},        {"us", 1e3},      {"µs", 1e3},       {"ms", 1e6},
    {"s", 1e9},       {"sec", 1e9},     {"secs", 1e9},    {"second", 1e9},   {"seconds", 1e9},
    {"m", 60e9},      {"min", 60e9},    {"mins", 60e9},   {"minute", 60e9},  {"minutes", 60e9},
    {"h", 3600e9},    {"hr", 3600e9},   {"hour", 3600e9}, {"hours", 3600e9}, {"d", 86400e9},
    {"day", 86400e9}, {"days", 86400e9}};
constexpr Unit kSizeUnits[] = {{"", 1},      {"b", 1},    {"k", kKi},  {"kb", kKi},
                               {"kib", kKi}, {"m", kMi},  {"mb", kMi}, {"mib", kMi},
                               {"g", kGi},   {"gb", kGi}, {"gib", kGi}};

// One number, or several with ever smaller units, as in "1h30m".
std::optional<uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
    constexpr double kLargest = 4e18;
    double sum = 0;
    std::optional<double> last_factor;
    text = trimmed(text);
    do {
        double number = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number,
                                                  std::chars_format::fixed);
        if (error != std::errc() || !(number >= 0)) {
            return std::nullopt;
        }
        text.remove_prefix(end - text.data());
        const std::string_view written = text.substr(0, text.find_first_of("0123456789"));
        text.remove_prefix(written.size());
        const std::string suffix = lower_case(trimmed(written));
        const auto unit = std::ranges::find(units, suffix, &Unit::suffix);
        if (unit == units.end() || (suffix.empty() && (last_factor || !text.empty())) ||
            (last_factor && unit->factor >= *last_factor)) {
            return std::nullopt;
        }
        last_factor = unit->factor;
        sum += number * unit->factor;
    } while (!text.empty());
    return sum <= kLargest ? std::optional<uint64_t>(std::llround(sum)) : std::nullopt;
}

}  // namespace

std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view option) {
    if (const auto nanoseconds = parse_quantity(text, kDurationUnits)) {
        return std::chrono::nanoseconds(*nanoseconds);
    }
    throw Error(fmt::format("{}: '{}' is not a duration", option, text),
                "write 500ms, 1.5s, 5m, 1h30m or bare seconds");
}

uint64_t parse_size(std::string_view text, std::string_view option) {
    if (const auto bytes = parse_quantity(text, kSizeUnits)) {
        return *bytes;
    }
    throw Error(fmt::format("{}: '{}' is not a size", option, text),
                "write 512K, 64M, 64MB, 1.5GiB or a bare number");
}

std::optional<double> to_percent(std::string_view text) {
    constexpr double kSteps = 1e6;
    constexpr Unit kUnits[] = {{"", kSteps}, {"%", kSteps}};
    const std::optional<uint64_t> steps = parse_quantity(text, kUnits);
    return steps ? std::optional(static_cast<double>(*steps) / kSteps) : std::nullopt;
}

double parse_percent(std::string_view text, std::string_view option) {
    const double percent = to_percent(text).value_or(0);
    if (percent <= 0 || percent > 100) {
        throw Error(fmt::format("{}: '{}' is not a percentage above 0 and up to 100", option, text),
                    "write it as 1, 0.5 or 0.5%, with a point before decimals");
    }
    return percent;
}

std::string format_duration(uint64_t nanoseconds) {
    const double seconds = static_cast<double>(nanoseconds) / 1e9;
    const uint64_t whole = nanoseconds / kSecond;
    if (seconds < 0.9995) {
        return seconds > 0 && seconds < 0.00995 ? fmt::format("{:.1f} ms", seconds * 1e3)
                                                : fmt::format("{:.0f} ms", seconds * 1e3);
    }
    if (whole < 120) {
        return fmt::format("{:.{}f} s", seconds, seconds < 9.995 ? 2 : 1);
    }
    return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                        : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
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
