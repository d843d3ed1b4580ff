#include "record/stack/runtime/node/objects.h"

#include <algorithm>
#include <locale>

#include "format/base/byte_reader.h"

namespace erecord::node {
namespace {

constexpr size_t kMapType = 12;
// The maps of JavaScript's own objects are made and freed like any other object.
constexpr uint16_t kFirstMovingType = 1024;
constexpr size_t kMostMaps = 1024;

constexpr uint64_t kPageBytes = 256 << 10;
constexpr uint64_t kYoungPageFlags = 0x18;

// A string's type is made of these.
constexpr uint16_t kFirstOtherType = 0x80;
constexpr uint16_t kShapeBits = 7;
enum Shape { kFlat = 0, kJoined = 1, kExternal = 2, kSlice = 3, kForwarding = 5 };
constexpr uint16_t kNarrowBit = 8;
constexpr uint16_t kLacksPointerBit = 0x10;
constexpr size_t kStringLength = 12;
constexpr size_t kStringFirst = 16;
constexpr size_t kStringSecond = 24;
constexpr size_t kMostStringParts = 1024;

std::optional<std::string> to_utf8(const std::u16string& text) {
    std::u8string converted(3 * text.size(), 0);
    std::mbstate_t state{};
    const char16_t* read_end = nullptr;
    char8_t* end = nullptr;
    const auto& converter =
        std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
    converter.out(state, text.data(), text.data() + text.size(), read_end, converted.data(),
                  converted.data() + converted.size(), end);
    return read_end == text.data() + text.size() ? std::optional(std::string(converted.data(), end))
                                                 : std::nullopt;
}

}  // namespace

uint64_t Objects::number(uint64_t address, size_t bytes) {
    // Most small numbers are what a failed read has left.
    return may_be_object(address & ~(kWord - 1))
               ? ecap::ByteReader(reader_.from(address)).sized(bytes)
               : 0;
}

Tagged Objects::fresh_field(Tagged object, size_t offset) {
    return memory.load<Tagged>(object - 1 + offset).value_or(0);
}

uint16_t Objects::type_in(Tagged map) {
    if (const auto known = maps_.by_address.find(map); known != maps_.by_address.end()) {
        return known->second;
    }
    // A map's map is its own.
    const Tagged meta = is_object(map) ? field(map, 0) : 0;
    if (!is_object(meta) || field(meta, 0) != meta) {
        return kNoType;
    }
    const auto type = static_cast<uint16_t>(half_field(map, kMapType));
    if (type < kFirstMovingType && maps_.by_address.size() < kMostMaps) {
        maps_.by_address.emplace(map, type);
    }
    return type;
}

bool Objects::is_instructions_map(Tagged word) {
    if (maps_.of_instructions == 0 && type_in(word) == version.types.instructions) {
        maps_.of_instructions = word;
    }
    return word == maps_.of_instructions;
}

bool Objects::is_string(Tagged word) {
    return type_of(word) < kFirstOtherType;
}

bool Objects::is_young(Tagged object) {
    return (number(object - object % kPageBytes + version.page_flags) & kYoungPageFlags) != 0;
}

Tagged Objects::element(Tagged array, size_t index) {
    return index < length_of(array) ? field(array, (2 + index) * kWord) : 0;
}

std::optional<std::string> Objects::bytes_of(Tagged array, size_t offset) {
    constexpr size_t kMostInBlocks = 512;
    const uint32_t length = length_of(array);
    if (!is_object(array) || length > TargetMemory::kMostTableBytes) {
        return std::nullopt;
    }
    if (length <= kMostInBlocks) {
        return reader_.bytes(array - 1 + offset, length);
    }
    std::string bytes = memory.read(array - 1 + offset, length);
    return bytes.size() == length ? std::optional(std::move(bytes)) : std::nullopt;
}

std::optional<std::vector<TextPiece>> Objects::pieces_of(Tagged string) {
    struct Part {
        Tagged string;
        uint64_t start;
        uint64_t length;
    };
    const auto whole = [this](Tagged of) { return Part{of, 0, half_field(of, kStringLength)}; };
    std::vector<TextPiece> pieces;
    std::vector<Part> parts{whole(string)};
    for (size_t count = 0; !parts.empty() && count < kMostStringParts; ++count) {
        const Part part = parts.back();
        parts.pop_back();
        const uint16_t type = type_of(part.string);
        const bool is_wide = !(type & kNarrowBit);
        const Tagged first = field(part.string, kStringFirst);
        const Tagged second = field(part.string, kStringSecond);
        const uint16_t shape = type < kFirstOtherType ? type & kShapeBits : kShapeBits;
        if (shape == kFlat || (shape == kExternal && !(type & kLacksPointerBit))) {
            const uint64_t start = shape == kFlat ? part.string - 1 + kStringFirst : second;
            pieces.push_back({start + (part.start << is_wide), part.length, is_wide});
        } else if (shape == kSlice || shape == kForwarding) {
            parts.push_back(
                {first, part.start + (shape == kSlice ? integer_of(second) : 0), part.length});
        } else if (shape == kJoined && part.length == whole(part.string).length) {
            parts.insert(parts.end(), {whole(second), whole(first)});
        } else {
            return std::nullopt;
        }
    }
    return parts.empty() ? std::optional(std::move(pieces)) : std::nullopt;
}

std::optional<std::string> Objects::text_of(Tagged string) {
    const std::optional<std::vector<TextPiece>> pieces = pieces_of(string);
    if (!pieces) {
        return std::nullopt;
    }
    std::u16string text;
    for (const TextPiece& piece : *pieces) {
        // A longer one is cut, as the source of a regular expression may be.
        const uint64_t length = std::min(piece.length, TargetMemory::kMostTextBytes - text.size());
        const auto bytes = reader_.bytes(piece.address, length << piece.is_wide);
        if (!bytes) {
            return std::nullopt;
        }
        for (ecap::ByteReader reader(*bytes); !reader.at_end();) {
            text += static_cast<char16_t>(reader.sized(1 + piece.is_wide));
        }
    }
    return to_utf8(text);
}

}  // namespace erecord::node
