#include "record/stack/runtime/node/heap_code.h"

#include <algorithm>
#include <array>
#include <functional>

#include "record/stack/runtime/node/functions.h"

namespace erecord::node {
namespace {

constexpr uint64_t kHeaderAlignment = 16;
constexpr uint64_t kScanBytes = 4096;
constexpr uint64_t kMostCodeBytes = 4 << 20;
constexpr size_t kInstructionsCode = 8;
constexpr uint32_t kKindBits = 0xf;

constexpr size_t kRegExpData = 24;
constexpr size_t kRegExpSource = 32;
// Its code for narrow and for wide text is among these fields of the data.
constexpr size_t kDataFirstCode = 40;
constexpr size_t kDataLastCode = 64;
constexpr size_t kMostPatternBytes = 256;

// No instruction holds the address of this map, so the nearest one below opens the code.
uint64_t find_header(Objects& objects, uint64_t address, uint64_t lowest) {
    std::array<Tagged, kScanBytes / kWord> words{};
    lowest = std::max(lowest, address - std::min(address, kMostCodeBytes));
    for (uint64_t end = address - address % kHeaderAlignment; end > lowest;) {
        const uint64_t start = (end - 1) / kScanBytes * kScanBytes;
        if (objects.memory.read(start, words.data(), end - start) != end - start) {
            return 0;
        }
        for (; end > start; end -= kHeaderAlignment) {
            const Tagged map = words[(end - kHeaderAlignment - start) / kWord];
            if (is_object(map) && objects.is_instructions_map(map)) {
                return end - kHeaderAlignment;
            }
        }
    }
    return 0;
}

HeapCode::Kind kind_of(uint32_t number, const CodeFields& fields) {
    using Kind = HeapCode::Kind;
    constexpr Kind kTiers[] = {Kind::kBaseline, Kind::kMaglev, Kind::kTurbofan};
    const uint32_t tier = number - fields.baseline_kind;
    return tier < std::size(kTiers)       ? kTiers[tier]
           : number == fields.regexp_kind ? Kind::kRegExp
                                          : Kind::kOther;
}

std::optional<HeapCode> code_at(Objects& objects, uint64_t header, uint64_t address) {
    const ObjectTypes& types = objects.version.types;
    const CodeFields& fields = objects.version.code;
    const Tagged object = types.instructions == types.code
                              ? header + 1
                              : objects.field(header + 1, kInstructionsCode);
    if (objects.type_of(header + 1) != types.instructions ||
        objects.type_of(object) != types.code) {
        return std::nullopt;
    }
    const uint32_t kind = objects.half_field(object, fields.flags) & kKindBits;
    const HeapCode code{object, header + fields.header_bytes,
                        objects.half_field(object, fields.size), kind_of(kind, fields)};
    return address - code.start < code.size ? std::optional(code) : std::nullopt;
}

bool runs(Objects& objects, Tagged regexp, Tagged code) {
    const Tagged data = objects.field(regexp, kRegExpData);
    for (size_t offset = kDataFirstCode; offset <= kDataLastCode; offset += kWord) {
        // Some versions wrap it.
        const Tagged held = objects.field(data, offset);
        if (held == code || (is_object(held) && objects.field(held, kWord) == code)) {
            return true;
        }
    }
    return false;
}

Sighting sighting_of_name(Sighting::What what, Body::Kind body, std::string name,
                          NameCache& names) {
    const Sighting::Identity identity{what, std::hash<std::string>()(name)};
    return {.result = Sighting::Result::kFound,
            .identity = identity,
            .read = [&names, body, name = std::move(name)] {
                return Body::named(body, names.intern({name}));
            }};
}

}  // namespace

std::optional<HeapCode> find_heap_code(Objects& objects, uint64_t address, uint64_t lowest,
                                       uint64_t last_start) {
    const std::optional<HeapCode> code =
        code_at(objects, last_start - objects.version.code.header_bytes, address);
    return code ? code : code_at(objects, find_header(objects, address, lowest), address);
}

Sighting look_at_regexp(Objects& objects, const HeapCode& code, std::span<const Tagged> words,
                        NameCache& names) {
    for (const Tagged word : words) {
        if (objects.type_of(word) != objects.version.types.regexp ||
            !runs(objects, word, code.object)) {
            continue;
        }
        // What holds it may be dead, and then nothing has told it of a move.
        const Tagged source = objects.field(word, kRegExpSource);
        const auto pattern = objects.is_young(source) ? std::nullopt : objects.text_of(source);
        if (!pattern) {
            break;
        }
        size_t end = std::min(pattern->size(), kMostPatternBytes);
        while (end < pattern->size() && ((*pattern)[end] & 0xc0) == 0x80) {
            ++end;
        }
        return sighting_of_name(
            Sighting::What::kRegExp, Body::Kind::kRegExp,
            "RegExp: " + pattern->substr(0, end) + (end < pattern->size() ? "..." : ""), names);
    }
    Sighting sighting =
        sighting_of_name(Sighting::What::kRegExp, Body::Kind::kRegExp, "RegExp", names);
    sighting.is_partial = true;
    return sighting;
}

Sighting look_at_builtin_function(Objects& objects, Tagged closure, std::optional<uint32_t> builtin,
                                  NameCache& names) {
    if (!is_object(closure) || objects.is_young(closure)) {
        return {};
    }
    const Tagged shared = objects.field(closure, objects.version.function_shared);
    const Tagged data = objects.field(shared, objects.version.shared.builtin);
    if (objects.type_of(shared) != objects.version.types.shared) {
        return {};
    }
    const bool is_builtin = !is_object(data) && (!builtin || data >> 32 == *builtin);
    std::optional<std::string> name = is_builtin ? Functions::name_of(objects, shared) : "";
    if (!name) {
        return {};
    }
    const Body::Kind kind = name->empty() ? Body::Kind::kStub : Body::Kind::kScript;
    Sighting sighting = sighting_of_name(Sighting::What::kBuiltin, kind, std::move(*name), names);
    sighting.start = closure;
    return sighting;
}

}  // namespace erecord::node
