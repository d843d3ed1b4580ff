#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ereport {

// A time as people write it: "14:03", "yesterday 14:03", "2026-12-25 14:03:20 +01:00".
struct ClockTime {
    // Since 1970, on its zone's calendar. Empty for a bare time.
    std::optional<int64_t> day;
    uint64_t since_midnight_ns = 0;
    // As the variable TZ spells it. Empty is the local one.
    std::string zone;

    // Empty for text that is not meant as one. Throws a usage Error, naming `option`.
    static std::optional<ClockTime> parse(std::string_view text, std::string_view option);
    // As Unix times in order: none where the clocks skipped it, and two where they went back.
    std::vector<uint64_t> instants_on(int64_t calendar_day) const;
};

// "2026-12-25 14:03:20 +01:00" in the local zone, which parse() reads back.
std::string format_local(uint64_t unix_ns);
// Likewise, without what the start would only repeat of the end's zone, or the end of its date.
std::string format_local_span(uint64_t from_unix_ns, uint64_t to_unix_ns);

}  // namespace ereport
