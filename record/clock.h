#pragma once

#include <cstdint>
#include <ctime>

namespace erecord {

inline constexpr uint64_t kMillisecond = 1'000'000;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;

// The default is the clock of samples and of process events.
uint64_t now_ns(clockid_t clock = CLOCK_MONOTONIC);

}  // namespace erecord
