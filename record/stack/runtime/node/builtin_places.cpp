#include "record/stack/runtime/node/builtin_places.h"

#include <algorithm>
#include <span>

namespace erecord::node {
namespace {

// The table lies in the part of an isolate that machine code refers to.
constexpr size_t kSearchedBytes = 64 << 10;
constexpr uint64_t kMostBlockBytes = 16 << 20;
constexpr uint64_t kCodeAlignment = 32;
// No table tells the size of the last, which is a small handler.
constexpr uint64_t kMostLastBytes = 1024;

}  // namespace

std::optional<BuiltinPlaces> BuiltinPlaces::read(TargetMemory& memory, uint64_t isolate,
                                                 size_t count) {
    std::vector<uint64_t> words(kSearchedBytes / sizeof(uint64_t));
    words.resize(memory.read(isolate, words.data(), kSearchedBytes) / sizeof(uint64_t));
    // From the end, as the addresses of other functions come just before it.
    for (size_t first = words.size() - std::min(words.size(), count); first > 0; --first) {
        const std::span<const uint64_t> table = std::span(words).subspan(first, count);
        if (table[0] == 0 || !std::ranges::all_of(table.subspan(1), [&](uint64_t address) {
                return address % kCodeAlignment == 0 && address - table[0] - 1 < kMostBlockBytes;
            })) {
            continue;
        }
        BuiltinPlaces places;
        places.table_in_isolate_ = first * sizeof(uint64_t);
        for (const uint64_t address : table) {
            places.starts_.emplace_back(address - table[0], places.starts_.size());
        }
        std::ranges::sort(places.starts_);
        return places;
    }
    return std::nullopt;
}

uint64_t BuiltinPlaces::block_of(TargetMemory& memory, uint64_t isolate) const {
    return memory.load<uint64_t>(isolate + table_in_isolate_).value_or(0);
}

std::optional<uint32_t> BuiltinPlaces::find(uint64_t offset) const {
    if (offset >= starts_.back().first + kMostLastBytes) {
        return std::nullopt;
    }
    return std::ranges::upper_bound(starts_, offset, {}, &decltype(starts_)::value_type::first)[-1]
        .second;
}

}  // namespace erecord::node
