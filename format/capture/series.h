#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace google::protobuf {
template <typename Element>
class RepeatedField;
}

// A capture holds one series of rows for each type of event.
namespace ecap {

namespace pb {
class Chunk;
class Origin;
class Samples;
}  // namespace pb

// What a row measures besides its count. Its series says what each means.
inline constexpr size_t kMostValues = 2;
using Values = std::array<uint64_t, kMostValues>;

struct SeriesLayout {
    std::string_view name;
    // Whether a capture's totals count its rows.
    bool counts_as_samples = false;
    // How many of Values its rows have, and the refusal of one that is past limits::kQuantity.
    size_t value_count = 0;
    std::string_view value_past_limit;
    // Its rows are a table of things that last until a release ends them.
    bool is_held = false;
    // It has no field of its own, as its rows follow from the ended waits.
    bool is_derived = false;
};

inline constexpr std::string_view kSizePastLimit = "a size is past the limit of 2^62 bytes";

// In the order of their fields in a Chunk. A series goes by its index here.
inline constexpr auto kSeries = std::to_array<SeriesLayout>({
    {.name = "cpu", .counts_as_samples = true},
    {.name = "waits", .value_count = 2, .value_past_limit = "a time is past the limit of 2^62 ns"},
    {.name = "alloc", .value_count = 2, .value_past_limit = kSizePastLimit},
    {.name = "live", .value_count = 2, .value_past_limit = kSizePastLimit, .is_held = true},
    {.name = "wakeups", .value_count = 1, .is_derived = true},
});
inline constexpr size_t kSeriesCount = kSeries.size();
// Those come first.
inline constexpr size_t kStoredSeries =
    std::ranges::count(kSeries, false, &SeriesLayout::is_derived);
// Stands for any counter's series, of which a capture tells the names.
inline constexpr size_t kCounterSeries = kSeriesCount;
inline constexpr SeriesLayout kCounterLayout{
    .value_count = 1, .value_past_limit = "a count is past the limit of 2^62"};

constexpr const SeriesLayout& layout_of(size_t series) {
    return series < kCounterSeries ? kSeries[series] : kCounterLayout;
}

inline constexpr auto kSeriesNames = [] {
    std::array<std::string_view, kSeriesCount> names;
    std::ranges::transform(kSeries, names.begin(), &SeriesLayout::name);
    return names;
}();

// A capture has releases for one.
static_assert(std::ranges::count(kSeries, true, &SeriesLayout::is_held) == 1);
inline constexpr size_t kHeldSeries =
    std::ranges::find(kSeries, true, &SeriesLayout::is_held) - kSeries.begin();

// The values are those of Releases.Cause in capture.proto.
enum class ReleaseCause : uint8_t { kFreed, kProcessEnded, kUnfollowed };

// The values are those of Queueing in capture.proto.
enum class Queueing : uint8_t { kNone, kRunQueue, kThrottled };

// `series` is below kStoredSeries.
const pb::Samples& rows_of(const pb::Chunk& chunk, size_t series);
pb::Samples& add_rows_to(pb::Chunk& chunk, size_t series);

// `index` is one of Values'.
const google::protobuf::RepeatedField<uint64_t>& value_column(const pb::Samples& rows,
                                                              size_t series, size_t index);
google::protobuf::RepeatedField<uint64_t>& value_column(pb::Samples& rows, size_t series,
                                                        size_t index);

// Whether the field of a Chunk with this number holds a series.
bool is_series_field(uint64_t number);

// Whether the recording looked for such events, whether or not it saw any.
bool is_recorded(const pb::Origin& origin, size_t series);
void set_recorded(pb::Origin& origin, size_t series, bool is_recorded);

}  // namespace ecap
