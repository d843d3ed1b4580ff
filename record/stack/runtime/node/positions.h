#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "record/stack/runtime/code_lines.h"
#include "record/stack/runtime/node/functions.h"
#include "record/stack/runtime/node/objects.h"

namespace erecord::node {

// A place in a script, as V8 packs it.
struct Position {
    uint64_t bits = 0;

    // One in the source of a builtin is none of a script.
    int64_t in_script() const {
        return bits & 1 ? -1 : static_cast<int64_t>(bits >> 1 & 0x3fffffff) - 1;
    }
    // 0 for none, or one more than its index.
    uint32_t inlining() const { return bits >> 31 & 0xffff; }
};

// It holds from `offset` in the code until the next.
struct PositionRow {
    uint64_t offset = 0;
    Position position;
};

std::optional<std::vector<PositionRow>> decode_positions(std::string_view bytes,
                                                         const Version& version);
// Empty where `table` is none, or cannot be read.
std::optional<std::vector<PositionRow>> read_positions(Objects& objects, Tagged table);

// By the offset in the bytecode. It has none where V8 has put off finding them.
CodeLines read_lines(Objects& objects, Tagged bytecode, const Script& script);

}  // namespace erecord::node
