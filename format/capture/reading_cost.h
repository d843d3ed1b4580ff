#pragma once

#include <cstddef>
#include <cstdint>

namespace ecap {

namespace pb {
class Chunk;
}

// What a reader charges against limits::kUnpackedPerByte, besides the sizes of its rows.
inline constexpr uint64_t kCostOfRuntimeUse = 192;
inline constexpr uint64_t kCostOfCapture = 4096;
inline constexpr uint64_t kCostOfListEntry = 256;

// What it charges for one row of a series.
uint64_t cost_of_row(size_t series);

// The most that a reader charges for what it keeps of this chunk.
uint64_t reading_cost(const pb::Chunk& chunk);

}  // namespace ecap
