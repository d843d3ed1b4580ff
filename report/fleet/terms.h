#pragma once

#include <cstdint>
#include <string_view>

#include "format/base/time_units.h"
#include "report/profile/profile.h"

// What the values in a fleet's tables mean. Stored data depends on all of it.
namespace ereport::fleet {

inline constexpr uint32_t kSchemaVersion = 1;

inline constexpr uint32_t kHourSeconds = 3600;
inline constexpr uint32_t kDaySeconds = 24 * kHourSeconds;

// As the Unix time of its start.
inline uint32_t hour_of(uint64_t unix_ns) {
    return unix_ns / ecap::kSecond / kHourSeconds * kHourSeconds;
}

inline uint32_t day_of(uint64_t unix_ns) {
    return unix_ns / ecap::kSecond / kDaySeconds;
}

inline uint64_t start_of_day(uint32_t day) {
    return uint64_t{day} * kDaySeconds * ecap::kSecond;
}

// In the column `event`, for rows that are no event's own.
inline constexpr std::string_view kEndedRows = "[ended waits]";
inline constexpr std::string_view kUnendedRows = "[unended waits]";
inline constexpr std::string_view kResidentRows = "[resident sizes]";

// Whether its rows add up, so that an hour's can be merged.
inline bool can_roll_up(std::string_view event) {
    return event != kHeldEvent.name && event != kEndedRows && event != kUnendedRows &&
           event != kResidentRows;
}

// A roll-up keeps so many groups of hosts apart, so that `diff` can tell how much they differ.
inline constexpr uint8_t kLots = 8;

}  // namespace ereport::fleet
