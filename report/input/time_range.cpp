#include "report/input/time_range.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/base/time_units.h"
#include "format/base/units.h"
#include "report/base/exit_status.h"

namespace ereport {
namespace {

using ecap::kSecond;

constexpr uint64_t kMinuteNs = 60 * kSecond;
constexpr uint64_t kDayNs = 1440 * kMinuteNs;

TimeBound parse_bound(std::string_view text, std::string_view option, bool may_be_length) {
    if (text.empty()) {
        return {};
    }
    text = ecap::trimmed(text);
    TimeBound bound{.words = fmt::format("{} {}", option, text),
                    .clock = ClockTime::parse(text, option),
                    .is_length = may_be_length && text.starts_with('+')};
    try {
        if (!bound.clock) {
            bound.offset_ns =
                ecap::parse_duration(text.substr(bound.is_length ? 1 : 0), option).count();
        }
    } catch (const ecap::Error& error) {
        throw ecap::Error(error.what(), error.hint() + ", or a clock time such as 14:03",
                          kExitUsage);
    }
    return bound;
}

struct Instant {
    uint64_t unix_ns = 0;
    int64_t day = 0;
    // The clocks showed it twice that day.
    bool is_repeated = false;
};

std::set<int64_t> days_in_any_zone(Calendar& calendar) {
    std::set<int64_t> days;
    for (const int64_t day : calendar.days()) {
        days.insert({day - 1, day, day + 1});
    }
    return days;
}

std::vector<Instant> instants_of(const ClockTime& clock, Calendar& calendar) {
    std::vector<Instant> instants;
    for (const int64_t day : clock.day ? std::set{*clock.day} : days_in_any_zone(calendar)) {
        const std::vector<uint64_t> times = clock.instants_on(day);
        for (const uint64_t unix_ns : times) {
            instants.push_back({unix_ns, day, times.size() > 1});
        }
    }
    return instants;
}

// One way to read what was typed, which is meant if anything was recorded in its window.
struct Reading {
    uint64_t unix_ns = 0;
    Window window;
};

ecap::Error outside_error(const std::string& words, Calendar& calendar) {
    const std::optional<uint64_t> start = calendar.start_unix_ns();
    if (!start) {
        return ecap::Error(
            fmt::format("{}: no capture that the filters keep has a start time", words),
            "`ereport info` shows hosts, labels and damage; times such as 30s need no date");
    }
    return ecap::Error(fmt::format("{}: nothing was recorded then; the captures run from {}", words,
                                   format_local_span(*start, calendar.end_unix_ns())),
                       "a time is local unless it names a zone, as '14:03 UTC' does, and must be "
                       "one that the clocks did not skip");
}

// Empty where none fits.
std::optional<Reading> only_fitting(std::vector<Reading> readings, const std::string& words,
                                    Calendar& calendar) {
    std::erase_if(readings,
                  [&](const Reading& reading) { return !calendar.has_any_in(reading.window); });
    if (readings.size() < 2) {
        return readings.empty() ? std::optional<Reading>() : readings.front();
    }
    constexpr size_t kMostListed = 7;
    std::vector<std::string> times;
    for (size_t index = 0; index < std::min(readings.size(), kMostListed); ++index) {
        times.push_back(format_local(readings[index].unix_ns));
    }
    throw ecap::Error(
        fmt::format("{} fits the captures {} times: {}{}", words, readings.size(),
                    fmt::join(times, ", "), readings.size() > kMostListed ? ", and more" : ""),
        fmt::format("write the one that you mean in full: '{}'", times.back()), kExitUsage);
}

// Where nothing was recorded in its minute, the rest of its day decides.
uint64_t place_alone(const TimeBound& bound, const ClockTime& clock, bool is_start,
                     Calendar& calendar) {
    const std::vector<Instant> instants = instants_of(clock, calendar);
    if (clock.day && instants.size() == 1) {
        return instants.front().unix_ns;
    }
    const uint64_t rest_of_day =
        is_start ? kDayNs - clock.since_midnight_ns : clock.since_midnight_ns;
    for (const uint64_t reach : {kMinuteNs, rest_of_day}) {
        std::vector<Reading> readings;
        readings.reserve(instants.size());
        for (const auto& [time, day, is_repeated] : instants) {
            readings.push_back({time, is_start ? Window{time, time + reach}
                                               : Window{time - std::min(time, reach), time}});
        }
        if (const auto fitting = only_fitting(readings, bound.words, calendar)) {
            return fitting->unix_ns;
        }
    }
    throw outside_error(bound.words, calendar);
}

ecap::Error order_error(const TimeRange& range, const std::string& hint) {
    const auto option = [](const TimeBound& bound) {
        return bound.words.substr(0, bound.words.find(' '));
    };
    return ecap::Error(option(range.from) == option(range.to)
                           ? option(range.to) + " does not end after it starts"
                           : "--to is not after --from",
                       hint, kExitUsage);
}

// A bare time is on the other's day, or across a midnight that is at most half a day away.
std::vector<Reading> pair_up(const ClockTime& from, const ClockTime& to, Calendar& calendar) {
    std::vector<Reading> readings;
    const std::vector<Instant> ends = instants_of(to, calendar);
    for (const Instant& start : instants_of(from, calendar)) {
        for (auto end = std::ranges::upper_bound(ends, start.unix_ns, {}, &Instant::unix_ns);
             end != ends.end() && ((from.day && to.day) || end->day == start.day ||
                                   end->unix_ns - start.unix_ns <= kDayNs / 2);
             ++end) {
            const bool only_end_repeats = end->is_repeated && !start.is_repeated;
            readings.push_back(
                {only_end_repeats ? end->unix_ns : start.unix_ns, {start.unix_ns, end->unix_ns}});
            if (!only_end_repeats) {
                break;
            }
        }
    }
    return readings;
}

}  // namespace

TimeRange TimeRange::parse(std::string_view from_text, std::string_view from_option,
                           std::string_view to_text, std::string_view to_option) {
    TimeRange range{parse_bound(from_text, from_option, false),
                    parse_bound(to_text, to_option, true)};
    const uint64_t start_ns = range.to.is_length ? 0 : range.from.offset_ns;
    if (!range.to.is_open() && !range.to.clock && range.to.offset_ns <= start_ns) {
        throw order_error(range, "both count from the start of the capture; +30s is a length");
    }
    return range;
}

bool TimeRange::is_finer_than_seconds() const {
    return std::ranges::any_of(
        std::initializer_list<const TimeBound*>{&from, &to}, [](auto* bound) {
            return (bound->clock ? bound->clock->since_midnight_ns : bound->offset_ns) % kSecond !=
                   0;
        });
}

Window TimeRange::place(Calendar& calendar, uint64_t start_unix_ns) const {
    const std::string words(ecap::trimmed(from.words + ' ' + to.words));
    const char* const order_hint = "across days, write both with their dates; +30s is a length";
    if (from.clock && (to.clock || to.is_length)) {
        std::vector<Reading> readings;
        if (to.clock) {
            readings = pair_up(*from.clock, *to.clock, calendar);
        } else {
            for (const Instant& start : instants_of(*from.clock, calendar)) {
                readings.push_back({start.unix_ns, {start.unix_ns, start.unix_ns + to.offset_ns}});
            }
        }
        if (readings.empty() && calendar.start_unix_ns()) {
            throw order_error(*this, order_hint);
        }
        if (const auto fitting = only_fitting(readings, words, calendar)) {
            return fitting->window;
        }
        throw outside_error(words, calendar);
    }
    Window window;
    if (!from.is_open() || to.is_length) {
        window.from_ns = from.clock ? place_alone(from, *from.clock, true, calendar)
                                    : start_unix_ns + from.offset_ns;
    }
    if (!to.is_open()) {
        window.to_ns = to.clock ? place_alone(to, *to.clock, false, calendar)
                                : (to.is_length ? window.from_ns : start_unix_ns) + to.offset_ns;
    }
    if (window.to_ns <= window.from_ns) {
        throw order_error(*this, order_hint);
    }
    if (has_clock() && !calendar.has_any_in(window)) {
        throw outside_error(words, calendar);
    }
    return window;
}

}  // namespace ereport
