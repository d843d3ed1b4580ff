#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "record/stack/runtime/target_memory.h"

namespace erecord::node {

// Where each builtin lies in the block that holds them all. V8 may map that block a second time,
// near its heap.
class BuiltinPlaces {
public:
    // From the table of their addresses in an isolate. Empty where that is not found.
    static std::optional<BuiltinPlaces> read(TargetMemory& memory, uint64_t isolate, size_t count);

    // Where the block starts that this isolate runs, or 0.
    uint64_t block_of(TargetMemory& memory, uint64_t isolate) const;
    // The number of the builtin at this distance from the start of a block.
    std::optional<uint32_t> find(uint64_t offset) const;

private:
    uint64_t table_in_isolate_ = 0;
    // Offsets, and whose they are.
    std::vector<std::pair<uint32_t, uint32_t>> starts_;
};

}  // namespace erecord::node
