#pragma once

#include <cstdint>

// Captures and both programs count time in nanoseconds.
namespace ecap {

inline constexpr uint64_t kMicrosecond = 1000;
inline constexpr uint64_t kMillisecond = 1'000'000;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;

}  // namespace ecap
