#include "format/capture/series.h"

#include "format/capture.pb.h"

namespace ecap {
namespace {

struct Fields {
    uint64_t number;
    const pb::Samples& (pb::Chunk::*read)() const;
    pb::Samples* (pb::Chunk::*write)();
    // Null for a series that every recording has.
    bool (pb::Origin::*is_recorded)() const = nullptr;
    void (pb::Origin::*set_recorded)(bool) = nullptr;
};

constexpr auto kFields = std::to_array<Fields>({
    {pb::Chunk::kSamplesFieldNumber, &pb::Chunk::samples, &pb::Chunk::mutable_samples},
    {pb::Chunk::kWaitsFieldNumber, &pb::Chunk::waits, &pb::Chunk::mutable_waits,
     &pb::Origin::has_off_cpu, &pb::Origin::set_has_off_cpu},
});

using Column = google::protobuf::RepeatedField<uint64_t>;

struct ValueField {
    const Column& (pb::Samples::*read)() const;
    Column* (pb::Samples::*write)();
};

constexpr auto kValueFields = std::to_array<ValueField>({
    {&pb::Samples::blocked_ns, &pb::Samples::mutable_blocked_ns},
    {&pb::Samples::runnable_ns, &pb::Samples::mutable_runnable_ns},
});
static_assert(kFields.size() == kSeriesCount && kValueFields.size() == kMostValues,
              "a row is missing");

}  // namespace

const pb::Samples& rows_of(const pb::Chunk& chunk, size_t series) {
    return (chunk.*kFields[series].read)();
}

pb::Samples& add_rows_to(pb::Chunk& chunk, size_t series) {
    return *(chunk.*kFields[series].write)();
}

const Column& value_column(const pb::Samples& rows, size_t index) {
    return (rows.*kValueFields[index].read)();
}

Column& value_column(pb::Samples& rows, size_t index) {
    return *(rows.*kValueFields[index].write)();
}

bool is_series_field(uint64_t number) {
    return std::ranges::find(kFields, number, &Fields::number) != kFields.end();
}

bool is_recorded(const pb::Origin& origin, size_t series) {
    return !kFields[series].is_recorded || (origin.*kFields[series].is_recorded)();
}

void mark_as_recorded(pb::Origin& origin, size_t series) {
    if (kFields[series].set_recorded) {
        (origin.*kFields[series].set_recorded)(true);
    }
}

}  // namespace ecap
