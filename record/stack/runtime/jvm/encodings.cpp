#include "record/stack/runtime/jvm/encodings.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace erecord::jvm {
namespace {

int32_t read_signed(ecap::ByteReader& in, uint32_t version) {
    const uint32_t folded = read_packed(in, version);
    return static_cast<int32_t>(folded >> 1 ^ -(folded & 1));
}

std::string_view primitive_of(char letter) {
    constexpr std::pair<char, std::string_view> kPrimitives[] = {
        {'B', "byte"}, {'C', "char"}, {'D', "double"}, {'F', "float"},
        {'I', "int"},  {'J', "long"}, {'S', "short"},  {'Z', "boolean"}};
    const auto* found =
        std::ranges::find(kPrimitives, letter, &std::pair<char, std::string_view>::first);
    return found != std::end(kPrimitives) ? found->second : "?";
}

}  // namespace

// Each byte weighs 64 times the one before, and one under 192 is the last.
uint32_t read_packed(ecap::ByteReader& in, uint32_t version) {
    constexpr uint8_t kFirstHighByte = 192;
    // From 20 on, no byte is zero.
    const uint32_t lowest = version >= 20 ? 1 : 0;
    uint32_t number = 0;
    for (size_t index = 0; index < kLongestPackedNumber; ++index) {
        const uint8_t byte = in.u8();
        number += (byte - lowest) << 6 * index;
        if (byte < kFirstHighByte) {
            break;
        }
    }
    return number;
}

CodeLines read_lines(std::string_view table, uint32_t version) {
    constexpr uint8_t kLongForm = 0xff;
    std::vector<std::pair<uint32_t, uint32_t>> rows;
    ecap::ByteReader in(table);
    uint32_t index = 0;
    uint32_t line = 0;
    for (uint8_t byte = in.u8(); byte != 0; byte = in.u8()) {
        index += byte == kLongForm ? read_signed(in, version) : byte >> 3;
        line += byte == kLongForm ? read_signed(in, version) : byte & 7;
        rows.emplace_back(index, line);
    }
    std::ranges::stable_sort(rows, {}, &std::pair<uint32_t, uint32_t>::first);
    CodeLines lines;
    // Of several rows for one index, HotSpot gives it the first and the code after it the last.
    for (auto first = rows.begin(); first != rows.end();) {
        const auto next = std::find_if(first, rows.end(),
                                       [&](const auto& row) { return row.first != first->first; });
        lines.add(first->first, first->second);
        const uint64_t after = uint64_t{first->first} + 1;
        if (next == rows.end() || next->first != after) {
            lines.add(after, next[-1].second);
        }
        first = next;
    }
    lines.shrink_to_fit();
    return lines;
}

// There, a character past U+FFFF is two surrogates of three bytes each.
std::string to_utf8(std::string_view text) {
    std::string converted;
    while (!text.empty()) {
        const auto byte = [&](size_t at) { return static_cast<uint8_t>(text[at]); };
        if (text.size() < 6 || byte(0) != 0xed || byte(1) >> 4 != 0xa || byte(3) != 0xed) {
            converted += text.front();
            text.remove_prefix(1);
            continue;
        }
        const uint32_t point = 0x10000 + ((byte(1) & 0xf) << 16 | (byte(2) & 0x3f) << 10 |
                                          (byte(4) & 0xf) << 6 | (byte(5) & 0x3f));
        converted += static_cast<char>(0xf0 | point >> 18);
        for (const unsigned shift : {12, 6, 0}) {
            converted += static_cast<char>(0x80 | (point >> shift & 0x3f));
        }
        text.remove_prefix(6);
    }
    return converted;
}

std::string class_name_of(std::string_view internal_name) {
    std::string name = to_utf8(internal_name);
    std::ranges::replace(name, '/', '.');
    return name;
}

std::string parameters_of(std::string_view descriptor) {
    std::string list;
    std::string brackets;
    for (size_t at = 1; at < descriptor.size() && descriptor[at] != ')'; ++at) {
        if (descriptor[at] == '[') {
            brackets += "[]";
            continue;
        }
        list += list.empty() ? "" : ", ";
        if (descriptor[at] == 'L') {
            const size_t end = std::min(descriptor.find(';', at), descriptor.size());
            list += class_name_of(descriptor.substr(at + 1, end - at - 1));
            at = end;
        } else {
            list += primitive_of(descriptor[at]);
        }
        list += std::exchange(brackets, {});
    }
    return "(" + list + ")";
}

}  // namespace erecord::jvm
