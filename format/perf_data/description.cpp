#include "format/perf_data/description.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/byte_reader.h"
#include "format/base/limits.h"
#include "format/base/units.h"
#include "format/perf_data/limits.h"

namespace ecap::perf {
namespace {

constexpr std::string_view kMagic = "PERFILE2";
constexpr std::string_view kBigEndianMagic = "2ELIFREP";
constexpr uint64_t kPipeHeaderBytes = 16;
constexpr uint64_t kFileHeaderBytes = 104;
// An offset and a size.
constexpr uint64_t kPlaceBytes = 16;
constexpr size_t kFeatureBits = 256;
constexpr size_t kLongestText = 256;

enum Feature : uint64_t {
    kBuildIds = 2,
    kHostName = 3,
    kKernelRelease = 4,
    kPerfVersion = 5,
    kArchitecture = 6,
    kCpuCounts = 7,
    kCpuModel = 8,
    kCommandLine = 11,
    kEventNames = 12,
    kDataFiles = 24,
    kClockReading = 29,
};
constexpr Feature kUsedFeatures[] = {kBuildIds,     kHostName,    kKernelRelease, kPerfVersion,
                                     kArchitecture, kCpuCounts,   kCpuModel,      kCommandLine,
                                     kEventNames,   kClockReading};

constexpr uint64_t kUpdatesName = 2;
constexpr uint16_t kHasBuildIdSize = 1 << 15;

std::string until_zero(std::string_view bytes) {
    return std::string(bytes.substr(0, bytes.find('\0')));
}

std::string read_text(ByteReader& fields) {
    return ecap::limits::cut(until_zero(fields.bytes(fields.u32())), kLongestText);
}

Error unusable(const Extent& file, std::string_view reason) {
    return Error(fmt::format("{} is a perf.data {}", file.name, reason),
                 "copy the file again, or record again");
}

}  // namespace

bool starts_as_perf_data(std::string_view start) {
    return start.starts_with(kMagic) || start.starts_with(kBigEndianMagic);
}

Description::Description(const Extent& file) : data(file) {
    const std::string header = file.read(0, kFileHeaderBytes);
    ByteReader fields(header);
    if (fields.bytes(kMagic.size()) == kBigEndianMagic) {
        throw Error(file.name + " is a perf.data from a big-endian machine, which is not supported",
                    "open it with `perf report`");
    }
    const uint64_t header_bytes = fields.u64();
    if (header_bytes == kPipeHeaderBytes) {
        data.begin = kPipeHeaderBytes;
        return;
    }
    const uint64_t event_bytes = fields.u64();
    const std::string_view events_place = fields.bytes(kPlaceBytes);
    data.begin = fields.u64();
    const uint64_t data_bytes = fields.u64();
    fields.skip(kPlaceBytes);
    const std::string_view features = fields.bytes(kFeatureBits / 8);
    if (!fields.ok() || header_bytes < kFileHeaderBytes) {
        throw unusable(file, fields.ok() ? "with a damaged header" : "that ends inside its header");
    }
    read_events(file, event_bytes, events_place);
    has_data_files = (features[kDataFiles / 8] >> kDataFiles % 8 & 1) != 0;
    // perf fills in the size, and adds the features, as the last thing that it does.
    if (data_bytes == 0) {
        flaw = "perf did not finish it";
    } else if (data.begin > file.end || data_bytes > file.end - data.begin) {
        flaw = fmt::format("it is cut short, at {}", format_size(file.end));
    } else {
        data.end = data.begin + data_bytes;
        read_features(file, features);
    }
}

std::optional<Extent> Description::find_section(const Extent& file, std::string_view place) {
    ByteReader fields(place);
    const uint64_t offset = fields.u64();
    const uint64_t bytes = fields.u64();
    if (!fields.ok() || offset > file.end || bytes > file.end - offset) {
        flaw = "it is cut short or damaged, and lacks some of what describes the recording";
        return std::nullopt;
    }
    return Extent{file.name, file.fd, offset, offset + bytes};
}

std::string Description::read_section(const Extent& file, std::string_view place) {
    const Extent section = find_section(file, place).value_or(Extent{});
    const uint64_t bytes = section.end - section.begin;
    if ((section_bytes_ += bytes) > limits::kSectionBytes) {
        throw refusal(file.name, fmt::format("its description is past the limit of {}",
                                             format_size(limits::kSectionBytes)));
    }
    return section.read(section.begin, bytes);
}

void Description::read_events(const Extent& file, uint64_t row_bytes, std::string_view place) {
    const std::string table = read_section(file, place);
    if (table.empty() || row_bytes < PERF_ATTR_SIZE_VER0 + kPlaceBytes ||
        table.size() % row_bytes != 0) {
        throw unusable(file, "whose list of events is cut short or damaged");
    }
    for (ByteReader rows(table); !rows.at_end();) {
        const std::string_view attributes = rows.bytes(row_bytes - kPlaceBytes);
        add_event(attributes, read_section(file, rows.bytes(kPlaceBytes)));
    }
}

void Description::read_features(const Extent& file, std::string_view bits) {
    const std::string table = file.read(data.end, kFeatureBits * kPlaceBytes);
    ByteReader places(table);
    for (uint64_t number = 0; number < kFeatureBits; ++number) {
        if ((bits[number / 8] >> number % 8 & 1) != 0) {
            const std::string_view place = places.bytes(kPlaceBytes);
            if (find_section(file, place) && std::ranges::count(kUsedFeatures, number) != 0) {
                add_feature(number, read_section(file, place));
            }
        }
    }
}

void Description::add_event(std::string_view attributes, std::string_view ids) {
    listed_ids_ += ids.size() / sizeof(uint64_t);
    if (events.size() == limits::kEvents || listed_ids_ > limits::kEventIds) {
        throw refusal(data.name,
                      fmt::format("it has more events than the limit of {}, or {} on all CPUs",
                                  format_count(limits::kEvents), format_count(limits::kEventIds)));
    }
    for (ByteReader words(ids); words.remaining() >= sizeof(uint64_t);) {
        by_id_[words.u64()] = events.size();
    }
    attributes.copy(reinterpret_cast<char*>(&events.emplace_back().attributes),
                    sizeof(perf_event_attr));
}

std::optional<size_t> Description::index_of(uint64_t id) const {
    const auto found = by_id_.find(id);
    return found != by_id_.end() ? std::optional(found->second) : std::nullopt;
}

void Description::add_feature(uint64_t number, std::string_view bytes) {
    ByteReader fields(bytes);
    switch (number) {
        case kBuildIds:
            while (!fields.at_end()) {
                const auto header = fields.read<perf_event_header>();
                add_build_id(header.misc, fields.bytes(header.size - sizeof(header)));
            }
            break;
        case kHostName:
            host_name = read_text(fields);
            break;
        case kKernelRelease:
            kernel_release = read_text(fields);
            break;
        case kPerfVersion:
            perf_version = read_text(fields);
            break;
        case kArchitecture:
            architecture = read_text(fields);
            break;
        case kCpuCounts:
            // The first counts those that are offline too.
            fields.u32();
            cpus = fields.u32();
            break;
        case kCpuModel:
            cpu_model = read_text(fields);
            break;
        case kCommandLine:
            is_of_series = bytes.find("--switch-output") != bytes.npos;
            break;
        case kEventNames:
            add_names(bytes);
            break;
        case kClockReading: {
            // After a version and the clock's number.
            fields.u64();
            const ClockReading reading{fields.u64(), fields.u64()};
            clock = fields.ok() ? std::optional(reading) : std::nullopt;
            break;
        }
        default:
            break;
    }
}

// They come in the order of the events.
void Description::add_names(std::string_view bytes) {
    ByteReader fields(bytes);
    const uint32_t count = fields.u32();
    const uint32_t attribute_bytes = fields.u32();
    for (size_t index = 0; count == events.size() && index < count && fields.ok(); ++index) {
        fields.skip(attribute_bytes);
        const uint64_t ids = fields.u32();
        events[index].name = read_text(fields);
        fields.skip(ids * sizeof(uint64_t));
    }
}

void Description::add_build_id(uint16_t misc, std::string_view body) {
    constexpr size_t kRoomBytes = 20;
    ByteReader fields(body);
    // After a pid.
    fields.u32();
    std::string_view id = fields.bytes(kRoomBytes);
    const uint8_t stated_bytes = fields.u32();
    const std::string path = until_zero(fields.bytes(fields.remaining()));
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!fields.ok() || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER) {
        return;
    }
    if (misc & kHasBuildIdSize) {
        id = id.substr(0, stated_bytes);
    } else {
        // Before Linux 5.10, perf filled a shorter one up with zeros.
        while (id.ends_with(std::string_view("\0\0\0\0", 4))) {
            id.remove_suffix(4);
        }
    }
    if (!id.empty() && build_ids[path].emplace(id).second &&
        (build_id_bytes_ += body.size()) > limits::kSectionBytes) {
        throw refusal(data.name, fmt::format("its build-ids are past the limit of {}",
                                             format_size(limits::kSectionBytes)));
    }
}

void Description::learn_from(const Record& record) {
    ByteReader fields(record.body);
    if (record.type == kAttributeRecord) {
        // Its size follows its type.
        const uint32_t bytes = ByteReader(record.body, sizeof(uint32_t)).u32();
        const std::string_view attributes = fields.bytes(bytes ? bytes : PERF_ATTR_SIZE_VER0);
        if (fields.ok()) {
            add_event(attributes, fields.bytes(fields.remaining()));
        }
    } else if (record.type == kFeatureRecord) {
        const uint64_t number = fields.u64();
        add_feature(number, fields.bytes(fields.remaining()));
    } else if (record.type == kBuildIdRecord) {
        add_build_id(record.misc, record.body);
    } else if (record.type == kEventUpdateRecord && fields.u64() == kUpdatesName) {
        if (const std::optional<size_t> index = index_of(fields.u64())) {
            events[*index].name = ecap::limits::cut(fields.c_string(), kLongestText);
        }
    }
}

}  // namespace ecap::perf
