#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "report/input/calendar.h"
#include "report/input/clock_time.h"

namespace ereport {

// One end of a span of time, as it was typed.
struct TimeBound {
    // For messages: "--from 14:03". Empty where the span is open at this end.
    std::string words;
    std::optional<ClockTime> clock;
    // Otherwise it counts from the start of the captures, or with `+` from the other end.
    uint64_t offset_ns = 0;
    bool is_length = false;

    bool is_open() const { return words.empty(); }
    bool is_offset() const { return !is_open() && !clock && !is_length; }
};

// What --from and --to ask for.
struct TimeRange {
    TimeBound from;
    TimeBound to;

    // An empty text leaves that end open. Throws a usage Error, naming the option.
    static TimeRange parse(std::string_view from_text, std::string_view from_option,
                           std::string_view to_text, std::string_view to_option);
    bool is_open() const { return from.is_open() && to.is_open(); }
    bool has_clock() const { return from.clock || to.clock; }
    bool is_finer_than_seconds() const;
    // Only the captures can tell which day a bare time means. Throws an Error where a clock time
    // fits them twice, or not at all.
    Window place(Calendar& calendar, uint64_t start_unix_ns) const;
};

}  // namespace ereport
