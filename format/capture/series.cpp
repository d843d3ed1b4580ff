#include "format/capture/series.h"

#include "format/capture.pb.h"

namespace ecap {
namespace {

using Column = google::protobuf::RepeatedField<uint64_t>;

struct ValueField {
    const Column& (pb::Samples::*read)() const;
    Column* (pb::Samples::*write)();
};
using ValueFields = std::array<ValueField, kMostValues>;

constexpr ValueFields kTimes{{{&pb::Samples::blocked_ns, &pb::Samples::mutable_blocked_ns},
                              {&pb::Samples::runnable_ns, &pb::Samples::mutable_runnable_ns}}};
constexpr ValueFields kSizes{{{&pb::Samples::bytes, &pb::Samples::mutable_bytes},
                              {&pb::Samples::samples, &pb::Samples::mutable_samples}}};
constexpr ValueFields kEvents{{{&pb::Samples::events, &pb::Samples::mutable_events},
                               {&pb::Samples::samples, &pb::Samples::mutable_samples}}};

struct Fields {
    uint64_t number;
    const pb::Samples& (pb::Chunk::*read)() const;
    pb::Samples* (pb::Chunk::*write)();
    ValueFields values;
    bool (*is_recorded)(const pb::Origin& origin);
    // Null where another field of the origin tells.
    void (*set_recorded)(pb::Origin& origin, bool is_recorded) = nullptr;
};

bool has_interval(const pb::Origin& origin) {
    return origin.alloc_interval_bytes() != 0;
}

constexpr auto kFields = std::to_array<Fields>({
    {pb::Chunk::kSamplesFieldNumber, &pb::Chunk::samples, &pb::Chunk::mutable_samples, kTimes,
     [](const pb::Origin& origin) { return !origin.lacks_cpu(); },
     [](pb::Origin& origin, bool is_recorded) { origin.set_lacks_cpu(!is_recorded); }},
    {pb::Chunk::kWaitsFieldNumber, &pb::Chunk::waits, &pb::Chunk::mutable_waits, kTimes,
     [](const pb::Origin& origin) { return origin.has_off_cpu(); },
     [](pb::Origin& origin, bool is_recorded) { origin.set_has_off_cpu(is_recorded); }},
    {pb::Chunk::kAllocationsFieldNumber, &pb::Chunk::allocations, &pb::Chunk::mutable_allocations,
     kSizes, has_interval},
    {pb::Chunk::kHoldingsFieldNumber, &pb::Chunk::holdings, &pb::Chunk::mutable_holdings, kSizes,
     has_interval},
    {0, nullptr, nullptr, kTimes,
     [](const pb::Origin& origin) { return origin.waker_threshold_ns() != 0; }},
});
static_assert(kFields.size() == kSeriesCount, "a row is missing");

const ValueField& value_field(size_t series, size_t index) {
    return (series < kCounterSeries ? kFields[series].values : kEvents)[index];
}

}  // namespace

const pb::Samples& rows_of(const pb::Chunk& chunk, size_t series) {
    return (chunk.*kFields[series].read)();
}

pb::Samples& add_rows_to(pb::Chunk& chunk, size_t series) {
    return *(chunk.*kFields[series].write)();
}

const Column& value_column(const pb::Samples& rows, size_t series, size_t index) {
    return (rows.*value_field(series, index).read)();
}

Column& value_column(pb::Samples& rows, size_t series, size_t index) {
    return *(rows.*value_field(series, index).write)();
}

bool is_series_field(uint64_t number) {
    return std::ranges::find(kFields, number, &Fields::number) != kFields.end();
}

bool is_recorded(const pb::Origin& origin, size_t series) {
    return kFields[series].is_recorded(origin);
}

void set_recorded(pb::Origin& origin, size_t series, bool is_recorded) {
    if (kFields[series].set_recorded) {
        kFields[series].set_recorded(origin, is_recorded);
    }
}

}  // namespace ecap
