#include "report/input/series_name.h"

#include <algorithm>
#include <charconv>
#include <chrono>

namespace ereport {

std::optional<SeriesName> parse_series_name(std::string_view path) {
    using namespace std::chrono;
    constexpr std::string_view kShape = "-00000000T000000.000";
    const size_t end = path.rfind("Z.ecap");
    if (end == path.npos || end < kShape.size()) {
        return std::nullopt;
    }
    const std::string_view stamp = path.substr(end - kShape.size(), kShape.size());
    if (!std::ranges::equal(stamp, kShape, [](char found, char wanted) {
            return wanted == '0' ? found >= '0' && found <= '9' : found == wanted;
        })) {
        return std::nullopt;
    }
    const auto field = [&](size_t at, size_t digits) {
        int value = 0;
        std::from_chars(&stamp[at], &stamp[at] + digits, value);
        return value;
    };
    const year_month_day date = year(field(1, 4)) / field(5, 2) / field(7, 2);
    if (!date.ok() || date.year() < year(1970) || date.year() > year(2100)) {
        return std::nullopt;
    }
    const nanoseconds time = sys_days(date).time_since_epoch() + hours(field(10, 2)) +
                             minutes(field(12, 2)) + seconds(field(14, 2)) +
                             milliseconds(field(17, 3));
    return SeriesName{path.substr(0, end - kShape.size()), static_cast<uint64_t>(time.count())};
}

}  // namespace ereport
