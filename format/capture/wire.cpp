#include "format/capture/wire.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/limits.h"
#include "format/base/units.h"
#include "format/capture.pb.h"
#include "format/capture/input.h"
#include "format/capture/series.h"

namespace ecap {
namespace {

std::optional<uint64_t> take_varint(std::string_view& bytes) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<uint8_t>(bytes.front());
        bytes.remove_prefix(1);
        value |= uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    return std::nullopt;
}

// What a field with a length holds.
enum class Shape {
    kCapture,
    kChunk,
    kOrigin,
    kTotals,
    kHealth,
    kModule,
    kThread,
    kCounted,
    kParts,    // a message of messages of columns
    kRow,      // a message of numbers and text
    kColumns,  // a message of columns
    kColumn,
    kText,
    kImage,
    kUnknown,
};

struct Member {
    Shape parent;
    Shape shape;
    uint64_t first_number;
    uint64_t last_number = first_number;
};

// The numbers up to this one take one byte, and so are where a later release adds its columns.
constexpr uint64_t kLastColumn = 15;

// The outline of capture.proto, but for its series. The first row that fits counts.
constexpr Member kMembers[] = {
    {Shape::kCapture, Shape::kChunk, pb::Capture::kChunksFieldNumber},
    {Shape::kChunk, Shape::kOrigin, pb::Chunk::kOriginFieldNumber},
    {Shape::kChunk, Shape::kTotals, pb::Chunk::kBooksBeforeFieldNumber},
    {Shape::kChunk, Shape::kRow, pb::Chunk::kFirstIdsFieldNumber},
    {Shape::kChunk, Shape::kModule, pb::Chunk::kModulesFieldNumber},
    {Shape::kChunk, Shape::kRow, pb::Chunk::kProcessesFieldNumber},
    {Shape::kChunk, Shape::kThread, pb::Chunk::kThreadsFieldNumber},
    {Shape::kChunk, Shape::kRow, pb::Chunk::kFunctionsFieldNumber},
    {Shape::kChunk, Shape::kColumns, pb::Chunk::kFramesFieldNumber},
    {Shape::kChunk, Shape::kColumns, pb::Chunk::kNodesFieldNumber},
    {Shape::kChunk, Shape::kRow, pb::Chunk::kMappingsFieldNumber},
    {Shape::kChunk, Shape::kColumns, pb::Chunk::kNamesFieldNumber},
    {Shape::kChunk, Shape::kTotals, pb::Chunk::kBooksFieldNumber},
    {Shape::kChunk, Shape::kHealth, pb::Chunk::kHealthFieldNumber},
    {Shape::kChunk, Shape::kText, pb::Chunk::kWarningsFieldNumber},
    {Shape::kChunk, Shape::kColumns, pb::Chunk::kReleasesFieldNumber},
    {Shape::kChunk, Shape::kRow, pb::Chunk::kEventNotesFieldNumber},
    {Shape::kChunk, Shape::kColumns, pb::Chunk::kResidentsFieldNumber},
    {Shape::kChunk, Shape::kCounted, pb::Chunk::kCountedFieldNumber},
    {Shape::kChunk, Shape::kParts, pb::Chunk::kEndedWaitsFieldNumber},
    {Shape::kThread, Shape::kText, pb::Thread::kNameFieldNumber},
    {Shape::kThread, Shape::kRow, pb::Thread::kLabelsFieldNumber},
    {Shape::kCounted, Shape::kText, pb::Counted::kNameFieldNumber},
    {Shape::kCounted, Shape::kColumns, pb::Counted::kRowsFieldNumber},
    {Shape::kParts, Shape::kColumns, pb::EndedWaits::kWaitersFieldNumber,
     pb::EndedWaits::kEndsFieldNumber},
    {Shape::kOrigin, Shape::kRow, pb::Origin::kLabelsFieldNumber},
    {Shape::kOrigin, Shape::kRow, pb::Origin::kCountersFieldNumber},
    {Shape::kOrigin, Shape::kText, pb::Origin::kRequestLabelKeysFieldNumber},
    {Shape::kOrigin, Shape::kText, pb::Origin::kRecorderVersionFieldNumber,
     pb::Origin::kUnwindFieldNumber},
    {Shape::kTotals, Shape::kRow, pb::Totals::kLostFieldNumber},
    {Shape::kHealth, Shape::kRow, pb::Health::kMapsFieldNumber},
    {Shape::kModule, Shape::kText, pb::Module::kPathFieldNumber,
     pb::Module::kContentHashFieldNumber},
    {Shape::kModule, Shape::kRow, pb::Module::kSegmentsFieldNumber},
    {Shape::kModule, Shape::kImage, pb::Module::kImageFieldNumber},
    // Of all rows, a process has the text with the highest number.
    {Shape::kRow, Shape::kText, pb::Process::kPidFieldNumber, pb::Process::kArgumentsFieldNumber},
    {Shape::kColumns, Shape::kColumn, pb::Samples::kCountFieldNumber, kLastColumn},
};

Shape shape_of(Shape parent, uint64_t number) {
    if (parent == Shape::kChunk && is_series_field(number)) {
        return Shape::kColumns;
    }
    for (const Member& member : kMembers) {
        if (member.parent == parent && number >= member.first_number &&
            number <= member.last_number) {
            return member.shape;
        }
    }
    return Shape::kUnknown;
}

class Estimate {
public:
    explicit Estimate(const Input& input) : input_(input) {}

    bool add_message(std::string_view message, Shape shape) {
        add(shape == Shape::kChunk ? kChunkBytes : kMessageBytes);
        while (!message.empty()) {
            const std::optional<WireField> field = take_field(message);
            if (!field) {
                return false;
            }
            if (!field->has_length) {
                add(kNumberBytes);
            } else if (!add_contents(field->contents, shape_of(shape, field->number))) {
                return false;
            }
        }
        return true;
    }

private:
    static constexpr size_t kChunkBytes = 512;
    static constexpr size_t kMessageBytes = 192;
    static constexpr size_t kStringBytes = 64;
    static constexpr size_t kNumberBytes = 16;  // in a vector that has just doubled

    bool add_contents(std::string_view contents, Shape shape) {
        switch (shape) {
            case Shape::kColumn:
                add(kNumberBytes * std::ranges::count_if(contents, [](char byte) {
                        return static_cast<uint8_t>(byte) < 0x80;
                    }));
                return true;
            case Shape::kText:
                return add_string(contents, limits::kNameBytes, "a name");
            case Shape::kImage:
                return add_string(contents, limits::kImageBytes, "a vDSO image");
            case Shape::kUnknown:
                return add_string(contents, limits::kChunkBytes, "a field");
            default:
                return add_message(contents, shape);
        }
    }

    bool add_string(std::string_view contents, size_t limit, std::string_view what) {
        if (contents.size() > limit) {
            throw input_.refusal(
                fmt::format("{} is longer than the limit of {}", what, format_size(limit)));
        }
        add(kStringBytes + contents.size());
        return true;
    }

    void add(size_t bytes) {
        total_ += bytes;
        if (total_ > limits::kParsedChunkBytes) {
            throw input_.refusal(fmt::format("a chunk's rows would take more than the limit of {}",
                                             format_size(limits::kParsedChunkBytes)));
        }
    }

    const Input& input_;
    size_t total_ = 0;
};

}  // namespace

std::optional<WireField> take_field(std::string_view& message) {
    enum WireType { kVarint = 0, kFixed64 = 1, kLength = 2, kFixed32 = 5 };
    const std::optional<uint64_t> tag = take_varint(message);
    if (!tag || *tag >> 3 == 0 || *tag > UINT32_MAX) {
        return std::nullopt;
    }
    const uint64_t type = *tag & 7;
    std::optional<uint64_t> size;
    if (type == kVarint && take_varint(message)) {
        size = 0;
    } else if (type == kLength) {
        size = take_varint(message);
    } else if (type == kFixed64 || type == kFixed32) {
        size = type == kFixed64 ? 8 : 4;
    }
    if (!size || *size > message.size()) {
        return std::nullopt;
    }
    const WireField field{*tag >> 3, type == kLength, message.substr(0, *size)};
    message.remove_prefix(*size);
    return field;
}

bool check_encoded_capture(std::string_view capture, const Input& input) {
    return Estimate(input).add_message(capture, Shape::kCapture);
}

}  // namespace ecap
