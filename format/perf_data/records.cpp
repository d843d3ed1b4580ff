#include "format/perf_data/records.h"

#include <algorithm>
#include <bit>

#include "format/base/byte_reader.h"

namespace ecap::perf {
namespace {

constexpr uint64_t kWordBytes = sizeof(uint64_t);
// Newer than the headers that this builds with.
constexpr uint64_t kBranchCounters = 1 << 19;

// The bytes of those among these one-word fields that a format has.
uint64_t bytes_of(uint64_t format, uint64_t fields) {
    return std::popcount(format & fields) * kWordBytes;
}

std::string_view take_rows(ByteReader& fields, uint64_t rows, uint64_t row_bytes) {
    return fields.bytes(rows > fields.remaining() ? UINT64_MAX : rows * row_bytes);
}

uint64_t reading_bytes(uint64_t format) {
    return kWordBytes + bytes_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
}

uint64_t time_bytes(uint64_t format) {
    return bytes_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

std::string_view take_readings(ByteReader& fields, uint64_t format) {
    if (!(format & PERF_FORMAT_GROUP)) {
        return fields.bytes(time_bytes(format) + reading_bytes(format));
    }
    const uint64_t count = fields.u64();
    fields.skip(time_bytes(format));
    return take_rows(fields, count, reading_bytes(format));
}

std::string_view take_branches(ByteReader& fields, uint64_t format) {
    const uint64_t count = fields.u64();
    fields.skip(bytes_of(format, PERF_SAMPLE_BRANCH_HW_INDEX));
    const std::string_view branches = take_rows(fields, count, 3 * kWordBytes);
    take_rows(fields, format & kBranchCounters ? count : 0, kWordBytes);
    return branches;
}

// perf sees to it that all of a file's events have their id in the same place.
std::optional<size_t> event_of_sample(std::string_view body, const Description& file) {
    if (file.events.size() <= 1) {
        return file.events.empty() ? std::nullopt : std::optional<size_t>(0);
    }
    const uint64_t format = file.events.front().attributes.sample_type;
    const uint64_t offset = format & PERF_SAMPLE_IDENTIFIER
                                ? 0
                                : bytes_of(format, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                       PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    return file.index_of(ByteReader(body, offset).u64());
}

uint64_t word_before_end(std::string_view body, uint64_t bytes_after) {
    return ByteReader(body, body.size() - bytes_after - kWordBytes).u64();
}

}  // namespace

std::optional<Sample> Sample::read(const Record& record, const Description& file) {
    const std::optional<size_t> event = event_of_sample(record.body, file);
    if (!event) {
        return std::nullopt;
    }
    const perf_event_attr& attributes = file.events[*event].attributes;
    const uint64_t format = attributes.sample_type;
    ByteReader fields(record.body);
    const auto word = [&](uint64_t field) { return format & field ? fields.u64() : 0; };

    Sample sample{.event = *event, .mode = record.misc & unsigned{PERF_RECORD_MISC_CPUMODE_MASK}};
    word(PERF_SAMPLE_IDENTIFIER);
    sample.ip = word(PERF_SAMPLE_IP);
    if (format & PERF_SAMPLE_TID) {
        sample.pid = fields.u32();
        sample.tid = fields.u32();
    }
    sample.time_ns = word(PERF_SAMPLE_TIME);
    fields.skip(bytes_of(format, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    if (format & PERF_SAMPLE_CPU) {
        sample.cpu = static_cast<uint32_t>(fields.u64());
    }
    sample.period = format & PERF_SAMPLE_PERIOD ? fields.u64()
                    : attributes.freq           ? 1
                                                : attributes.sample_period;
    if (format & PERF_SAMPLE_READ) {
        sample.readings = take_readings(fields, attributes.read_format);
    }
    sample.call_chain = take_rows(fields, word(PERF_SAMPLE_CALLCHAIN), kWordBytes);
    fields.skip(format & PERF_SAMPLE_RAW ? fields.u32() : 0);
    if (format & PERF_SAMPLE_BRANCH_STACK) {
        sample.branches = take_branches(fields, attributes.branch_sample_type);
    }
    if ((sample.register_abi = word(PERF_SAMPLE_REGS_USER)) != PERF_SAMPLE_REGS_ABI_NONE) {
        sample.registers = fields.bytes(bytes_of(attributes.sample_regs_user, UINT64_MAX));
    }
    const std::string_view room = fields.bytes(word(PERF_SAMPLE_STACK_USER));
    sample.stack = room.substr(0, room.empty() ? 0 : fields.u64());
    if (format & PERF_SAMPLE_CGROUP) {
        word(PERF_SAMPLE_WEIGHT_TYPE);
        fields.skip(bytes_of(format, PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
        if (word(PERF_SAMPLE_REGS_INTR) != PERF_SAMPLE_REGS_ABI_NONE) {
            fields.skip(bytes_of(attributes.sample_regs_intr, UINT64_MAX));
        }
        word(PERF_SAMPLE_PHYS_ADDR);
        sample.cgroup_id = fields.u64();
    }
    return fields.ok() ? std::optional(sample) : std::nullopt;
}

std::vector<Reading> readings_of(const Sample& sample, const Description& file) {
    const uint64_t format = file.events[sample.event].attributes.read_format;
    std::vector<Reading> readings;
    for (ByteReader fields(sample.readings); format & PERF_FORMAT_ID && !fields.at_end();) {
        const uint64_t count = fields.u64();
        fields.skip(format & PERF_FORMAT_GROUP ? 0 : time_bytes(format));
        readings.push_back({fields.u64(), count});
        fields.skip(bytes_of(format, PERF_FORMAT_LOST));
    }
    return readings;
}

Trailer Trailer::read(const Record& record, const Description& file) {
    if (file.events.empty() || !file.events.front().attributes.sample_id_all) {
        return {};
    }
    constexpr uint64_t kAfterId = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    Trailer trailer;
    uint64_t format = file.events.front().attributes.sample_type;
    if (format & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
        const uint64_t after = format & PERF_SAMPLE_IDENTIFIER ? 0 : bytes_of(format, kAfterId);
        trailer.event = file.index_of(word_before_end(record.body, after)).value_or(0);
        format = file.events[trailer.event].attributes.sample_type;
    }
    if (format & PERF_SAMPLE_TIME) {
        trailer.time_ns = word_before_end(
            record.body, bytes_of(format, PERF_SAMPLE_ID | kAfterId | PERF_SAMPLE_IDENTIFIER));
    }
    return trailer;
}

std::optional<Map> Map::read(const Record& record) {
    const unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    ByteReader fields(record.body);
    Map map{mode == PERF_RECORD_MISC_KERNEL, fields.u32(), fields.u32(), fields.u64()};
    const uint64_t bytes = fields.u64();
    map.end = map.start + std::min(bytes, UINT64_MAX - map.start);
    map.file_offset = fields.u64();
    if (record.type == PERF_RECORD_MMAP2) {
        if (record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            constexpr size_t kRoomBytes = 20;
            const uint8_t id_bytes = fields.u32();
            map.build_id = fields.bytes(kRoomBytes).substr(0, id_bytes);
        } else {
            // After the device, whose number an overlay or another boot changes.
            fields.u64();
            map.inode = fields.u64();
            map.inode_generation = fields.u64();
        }
        // Protection and flags.
        fields.u64();
    }
    map.path = fields.c_string();
    const bool is_code = !(record.misc & PERF_RECORD_MISC_MMAP_DATA) &&
                         mode != PERF_RECORD_MISC_GUEST_KERNEL &&
                         mode != PERF_RECORD_MISC_GUEST_USER;
    return fields.ok() && is_code && map.start < map.end ? std::optional(map) : std::nullopt;
}

}  // namespace ecap::perf
