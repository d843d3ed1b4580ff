#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// What a capture may hold. Writers stay below these, and readers refuse what is past them. A test
// holds the table in docs/capture-format.md to these values.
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
// Labels, loss reasons, maps, warnings, and a module's load segments.
inline constexpr size_t kListEntries = 4096;
// Of one recording, and of all the captures of a report.
inline constexpr size_t kCounters = 16;
inline constexpr size_t kCountersOfReport = 256;
// The labels' share of a chunk.
inline constexpr size_t kLabelBytes = kChunkBytes / 16;
// The memory that parsing one chunk may take.
inline constexpr size_t kParsedChunkBytes = size_t{192} << 20;
// What reading a file may cost, in bytes unpacked, searched or kept: a base, and so much more for
// each byte of the file.
inline constexpr uint64_t kUnpackedBase = uint64_t{192} << 20;
inline constexpr uint64_t kUnpackedPerByte = 512;
// Times and running totals stay below this, so that sums of them cannot overflow.
inline constexpr uint64_t kQuantity = uint64_t{1} << 62;

// Ends a text of which the rest is missing.
inline constexpr std::string_view kCutMark = "[cut]";

// The text, or as much of it as fits in `bytes` with the mark.
std::string cut(std::string_view text, size_t bytes = kNameBytes);

}  // namespace ecap::limits
