#pragma once

#include <cstddef>
#include <cstdint>

#include "format/base/time_units.h"

// What a perf.data may hold. docs/perf-data.md lists them.
namespace ecap::perf::limits {

inline constexpr size_t kEvents = 8192;
inline constexpr size_t kEventIds = size_t{1} << 22;
inline constexpr size_t kSectionBytes = size_t{64} << 20;
// Of `perf record --threads`.
inline constexpr size_t kDataFiles = 4096;
// What -z may unpack to: a base, and so much more for each byte of the file.
inline constexpr uint64_t kUnpackedBase = uint64_t{64} << 20;
inline constexpr uint64_t kUnpackedPerByte = 4096;
inline constexpr uint64_t kDurationNs = uint64_t{366} * 24 * 3600 * kSecond;
// The records that wait for earlier ones. Past it, the oldest go on without them.
inline constexpr size_t kWaitingBytes = size_t{512} << 20;

}  // namespace ecap::perf::limits
