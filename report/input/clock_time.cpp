#include "report/input/clock_time.h"

#include <fmt/chrono.h>
#include <re2/re2.h>

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <set>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/base/time_units.h"
#include "report/base/exit_status.h"

namespace ereport {
namespace {

using ecap::kSecond;

constexpr int64_t kSecondsPerDay = 86'400;

// The C library knows one zone at a time. It reads every form of TZ, which no other library does.
class InZone {
public:
    explicit InZone(const std::string& zone) : is_local_(zone.empty()) {
        if (const char* local = std::getenv("TZ")) {
            local_ = local;
        }
        if (!is_local_) {
            ::setenv("TZ", zone.c_str(), 1);
        }
        ::tzset();
    }
    InZone(const InZone&) = delete;
    InZone& operator=(const InZone&) = delete;
    ~InZone() {
        if (!is_local_) {
            local_ ? ::setenv("TZ", local_->c_str(), 1) : ::unsetenv("TZ");
            ::tzset();
        }
    }

private:
    bool is_local_;
    std::optional<std::string> local_;
};

tm local_parts(time_t seconds) {
    tm parts{};
    ::localtime_r(&seconds, &parts);
    return parts;
}

int number(const std::string& digits) {
    return digits.empty() ? 0 : std::stoi(digits);
}

struct Refusal {
    std::string_view text;
    std::string_view option;

    ecap::Error operator()(std::string_view why, std::string hint) const {
        return ecap::Error(fmt::format("{}: '{}' {}", option, text, why), std::move(hint),
                           kExitUsage);
    }
};

std::string parse_zone(const std::string& text, const Refusal& refuse) {
    static const re2::RE2 offset(R"((?i)(?:utc|gmt)? ?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?)");
    std::string sign, hours, minutes;
    if (re2::RE2::FullMatch(text, offset, &sign, &hours, &minutes)) {
        // TZ counts westwards.
        return fmt::format("UTC{}{}:{:02}", sign == "+" ? '-' : '+', hours, number(minutes));
    }
    if (const std::string name = ecap::lower_case(text);
        name == "z" || name == "utc" || name == "gmt") {
        return "UTC0";
    }
    // The C library would take an unknown zone for UTC.
    const char* folder = std::getenv("TZDIR");
    std::error_code ignored;
    if (!text.empty() &&
        !std::filesystem::is_regular_file(
            fmt::format("{}/{}", folder ? folder : "/usr/share/zoneinfo", text), ignored)) {
        throw refuse(fmt::format("names the zone '{}', which is not known", text),
                     "write UTC, an offset such as +02:00, or a name such as Europe/Berlin");
    }
    return text;
}

int64_t parse_day(const std::string& text, const std::string& zone, const Refusal& refuse) {
    using namespace std::chrono;
    int y = 0;
    unsigned m = 0;
    unsigned d = 0;
    if (!re2::RE2::FullMatch(text, R"((\d+)\D(\d+)\D(\d+))", &y, &m, &d)) {
        const InZone in_zone(zone);
        const time_t now = std::time(nullptr);
        const int64_t today = (now + local_parts(now).tm_gmtoff) / kSecondsPerDay;
        return ecap::lower_case(text) == "today" ? today : today - 1;
    }
    const year_month_day date{year(y), month(m), day(d)};
    if (!date.ok() || y < 1970 || y > 2100) {
        throw refuse("is no date from 1970 to 2100", "write the year, month and day: 2026-12-25");
    }
    return sys_days(date).time_since_epoch().count();
}

}  // namespace

std::optional<ClockTime> ClockTime::parse(std::string_view text, std::string_view option) {
    static const re2::RE2 looks_like_one(R"((?i):|\d[-/]\d|^today|^yesterday|\d ?[ap]m)");
    static const re2::RE2 form(
        R"((?i)(today|yesterday|\d{4}[-/]\d\d?[-/]\d\d?)?(?:[ t_]+|, *|^|$))"
        R"((?:(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? *(?:([ap])m\b)?)? *([a-z+-][\w/+: -]*)?)");
    text = ecap::trimmed(text);
    const std::string subject(text);
    if (!re2::RE2::PartialMatch(subject, looks_like_one)) {
        return std::nullopt;
    }
    const Refusal refuse{text, option};
    std::string date, hours, minutes, seconds, fraction, half, zone;
    const bool has_form = re2::RE2::FullMatch(subject, form, &date, &hours, &minutes, &seconds,
                                              &fraction, &half, &zone);
    const int hour =
        half.empty() ? number(hours) : number(hours) % 12 + (half == "p" || half == "P" ? 12 : 0);
    const int64_t second = (hour * 60 + number(minutes)) * 60 + number(seconds);
    if (!has_form || (date.empty() && hours.empty()) || (!half.empty() && number(hours) > 12) ||
        number(minutes) > 59 || number(seconds) > 59 || second > kSecondsPerDay) {
        throw refuse("is not a time",
                     "write 14:03, 'yesterday 14:03', '2026-12-25 14:03:20 UTC', or a time from "
                     "the start such as 1m30s");
    }
    fraction.resize(9, '0');
    ClockTime time{.since_midnight_ns = second * kSecond + number(fraction),
                   .zone = parse_zone(zone, refuse)};
    if (!date.empty()) {
        time.day = parse_day(date, time.zone, refuse);
        if (time.instants_on(*time.day).empty()) {
            throw refuse("was skipped when the clocks went forward",
                         "name a time before or after the change, or an offset such as +01:00");
        }
    }
    return time;
}

std::vector<uint64_t> ClockTime::instants_on(int64_t calendar_day) const {
    const InZone in_zone(zone);
    const int64_t as_if_utc =
        calendar_day * kSecondsPerDay + static_cast<int64_t>(since_midnight_ns / kSecond);
    std::set<uint64_t> instants;
    // The offsets on both sides of any change that is near.
    for (const int64_t near : {as_if_utc - kSecondsPerDay, as_if_utc + kSecondsPerDay}) {
        const int64_t offset = local_parts(near).tm_gmtoff;
        if (local_parts(as_if_utc - offset).tm_gmtoff == offset) {
            instants.insert(std::max<int64_t>(as_if_utc - offset, 0) * kSecond +
                            since_midnight_ns % kSecond);
        }
    }
    return {instants.begin(), instants.end()};
}

std::string format_local(uint64_t unix_ns) {
    const InZone in_zone({});
    const tm parts = local_parts(static_cast<time_t>(unix_ns / kSecond));
    const long minutes = std::abs(parts.tm_gmtoff) / 60;
    return fmt::format("{:%F %T} {}", parts,
                       minutes == 0 ? "UTC"
                                    : fmt::format("{}{:02}:{:02}", parts.tm_gmtoff < 0 ? '-' : '+',
                                                  minutes / 60, minutes % 60));
}

std::string format_local_span(uint64_t from_unix_ns, uint64_t to_unix_ns) {
    constexpr size_t kDateEnd = sizeof "2026-12-25";
    constexpr size_t kTimeEnd = sizeof "2026-12-25 14:03:20" - 1;
    const std::string from = format_local(from_unix_ns);
    const std::string to = format_local(to_unix_ns);
    return fmt::format("{} to {}",
                       to.ends_with(from.substr(kTimeEnd)) ? from.substr(0, kTimeEnd) : from,
                       to.starts_with(from.substr(0, kDateEnd)) ? to.substr(kDateEnd) : to);
}

}  // namespace ereport
