#include "record/stack/labels/attribute_names.h"

#include <algorithm>
#include <array>

#include "format/capture/wire.h"
#include "record/stack/labels/label_layout.h"

namespace erecord {
namespace {

constexpr std::string_view kSignature = "OTEL_CTX";
constexpr uint32_t kVersion = 2;
constexpr uint32_t kMostPayloadBytes = 1 << 20;

struct Header {
    std::array<char, kSignature.size()> signature;
    uint32_t version;
    uint32_t payload_bytes;
    // 0 while the payload is being changed.
    uint64_t published_ns;
    uint64_t payload;

    bool operator==(const Header&) const = default;
};

// The numbers of fields in OpenTelemetry's messages.
enum : uint64_t { kAttributes = 2, kKey = 1, kValue = 2, kText = 1, kArray = 5, kElements = 1 };

std::vector<std::string_view> fields_of(std::string_view message, uint64_t number) {
    std::vector<std::string_view> found;
    while (const auto field = ecap::take_field(message)) {
        if (field->number == number && field->has_length) {
            found.push_back(field->contents);
        }
    }
    return found;
}

std::string_view field_of_message(std::string_view message, uint64_t number) {
    const std::vector<std::string_view> all = fields_of(message, number);
    return all.empty() ? std::string_view() : all.back();
}

}  // namespace

std::vector<std::string> parse_attribute_names(std::string_view context) {
    std::vector<std::string> names;
    bool is_known_schema = false;
    for (const std::string_view attribute : fields_of(context, kAttributes)) {
        const std::string_view key = field_of_message(attribute, kKey);
        const std::string_view value = field_of_message(attribute, kValue);
        if (key == "threadlocal.schema_version") {
            const std::string_view schema = field_of_message(value, kText);
            is_known_schema = schema == "tls_v1" || schema == "tlsdesc_v1_dev";
        } else if (key == "threadlocal.attribute_key_map") {
            names.clear();
            for (const std::string_view name :
                 fields_of(field_of_message(value, kArray), kElements)) {
                // One byte more tells a longer name from any that can be wanted.
                names.emplace_back(field_of_message(name, kText).substr(0, LABEL_KEY_BYTES + 1));
            }
        }
    }
    names.resize(is_known_schema ? std::min<size_t>(names.size(), ATTRIBUTE_TRACE_ID) : 0);
    return names;
}

std::vector<std::string> read_attribute_names(Host& host, uint32_t pid, uint32_t tid) {
    const std::unique_ptr<ProcessMemory> memory = host.open_memory(pid, tid);
    for (const uint64_t address : host.find_mappings(pid, kSignature)) {
        const auto read_header = [&] {
            Header header{};
            memory->read(address, &header, sizeof(header));
            return header;
        };
        const Header header = read_header();
        if (!std::ranges::equal(header.signature, kSignature) || header.version != kVersion ||
            header.published_ns == 0 || header.payload_bytes > kMostPayloadBytes) {
            continue;
        }
        std::string payload(header.payload_bytes, '\0');
        payload.resize(memory->read(header.payload, payload.data(), payload.size()));
        if (read_header() == header) {
            return parse_attribute_names(payload);
        }
    }
    return {};
}

}  // namespace erecord
