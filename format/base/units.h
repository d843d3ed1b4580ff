#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ecap {

// "500ms", "30s", "5m", "1h30m" or bare seconds, in any letter case. Throws Error, naming `option`.
std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view option);

// "64M", "64MB", "64MiB" (all powers of 1,024) or bare bytes, in any letter case. Throws likewise.
uint64_t parse_size(std::string_view text, std::string_view option);

// "0.5" or "0.5%", from 0 up.
std::optional<double> to_percent(std::string_view text);
// Likewise, above 0 and up to 100. Throws like the others.
double parse_percent(std::string_view text, std::string_view option);

// "812 ms", "10.0 s", "6 min 51 s".
std::string format_duration(uint64_t nanoseconds);

// "812 B", "1.5 KiB", "64.0 MiB".
std::string format_size(uint64_t bytes);

// "1,234,567".
std::string format_count(uint64_t count);

}  // namespace ecap
