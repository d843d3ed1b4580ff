#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "record/stack/runtime/block_reader.h"
#include "record/stack/runtime/node/node_versions.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::node {

// A word of V8's heap: the address of an object plus one, or a small integer in its upper half.
using Tagged = uint64_t;

inline constexpr size_t kWord = sizeof(Tagged);

inline bool is_object(Tagged word) {
    return may_be_object(word - 1);
}
inline int32_t integer_of(Tagged word) {
    return static_cast<int32_t>(word >> 32);
}

// Characters that lie side by side.
struct TextPiece {
    uint64_t address = 0;
    uint64_t length = 0;
    bool is_wide = false;
};

// The maps that never move.
struct MapTypes {
    tsl::robin_map<Tagged, uint16_t> by_address;
    Tagged of_instructions = 0;
};

// Reads the objects of one isolate, for one job: see BlockReader. What cannot be read is 0 or
// empty.
class Objects {
public:
    static constexpr uint16_t kNoType = UINT16_MAX;

    Objects(TargetMemory& target, const Version& of, MapTypes& maps)
        : memory(target), version(of), reader_(target), maps_(maps) {}

    // At an address that is not tagged.
    uint64_t number(uint64_t address, size_t bytes = kWord);
    Tagged field(Tagged object, size_t offset) { return number(object - 1 + offset); }
    uint32_t half_field(Tagged object, size_t offset) { return number(object - 1 + offset, 4); }
    // From the process as it is now, and not from an earlier block.
    Tagged fresh_field(Tagged object, size_t offset);

    uint16_t type_in(Tagged map);
    uint16_t type_of(Tagged word) { return is_object(word) ? type_in(field(word, 0)) : kNoType; }
    // It reads nothing once that map has been met.
    bool is_instructions_map(Tagged word);
    bool is_string(Tagged word);
    // A young object may move at any moment.
    bool is_young(Tagged object);

    // Of any kind of array.
    uint32_t length_of(Tagged array) { return integer_of(field(array, kWord)); }
    Tagged element(Tagged array, size_t index);
    // Those of an array of bytes, from `offset` on.
    std::optional<std::string> bytes_of(Tagged array, size_t offset = 2 * kWord);

    std::optional<std::vector<TextPiece>> pieces_of(Tagged string);
    // In UTF-8.
    std::optional<std::string> text_of(Tagged string);

    TargetMemory& memory;
    const Version& version;

private:
    BlockReader reader_;
    MapTypes& maps_;
};

}  // namespace erecord::node
