#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ereport {

struct SeriesName {
    std::string_view prefix;
    uint64_t time_ns = 0;
};

// NAME-20260314T091500.250Z.ecap has the time at which a rotated file began, or a flight file
// ended.
std::optional<SeriesName> parse_series_name(std::string_view path);

}  // namespace ereport
