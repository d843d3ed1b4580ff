#pragma once

#include <cstddef>
#include <cstdint>

// What a capture may hold. Writers stay below these, and readers refuse what is past them.
namespace ecap::limits {

inline constexpr size_t kChunkBytes = size_t{32} << 20;  // compressed or not
inline constexpr size_t kNameBytes = size_t{64} << 10;
inline constexpr size_t kImageBytes = size_t{1} << 20;
inline constexpr uint32_t kStackDepth = 65536;
inline constexpr uint32_t kInlineDepth = 1024;
// Per segment.
inline constexpr uint32_t kFrames = 1U << 22;
inline constexpr uint32_t kNodes = 1U << 23;
inline constexpr uint32_t kOtherRows = 1U << 20;

}  // namespace ecap::limits
