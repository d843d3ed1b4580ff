#pragma once

#include <cstdint>
#include <optional>

#include "record/stack/runtime/node/objects.h"
#include "record/stack/unwind/cursor.h"

namespace erecord::node {

// The frame that a cursor's frame pointer leads to.
class StackFrame {
public:
    // Where C++ has entered JavaScript, in every version.
    enum EntryType : uint8_t { kCallEntry = 1, kConstructEntry = 2 };

    explicit StackFrame(const Cursor& cursor) : cursor_(cursor) {}

    // 0 for what it has not pushed yet.
    Tagged below(uint64_t bytes) const {
        const uint64_t slot = cursor_.bp() - bytes;
        return slot >= cursor_.sp() ? cursor_.stack.read(slot).value_or(0) : 0;
    }
    Tagged above(uint64_t bytes) const {
        return cursor_.stack.read(cursor_.bp() + bytes).value_or(0);
    }

    bool runs_function() const { return is_object(below(kWord)); }
    bool has_type(uint8_t type) const { return type != 0 && below(kWord) == uint64_t{type} << 1; }

    // In a frame of WebAssembly this is the instance.
    Tagged closure() const { return below(2 * kWord); }
    Tagged bytecode() const { return below(4 * kWord); }
    // From the tagged address of the bytecode.
    int64_t bytecode_offset() const { return integer_of(below(5 * kWord)); }
    // Of a function that is written in C++.
    Tagged exit_closure() const { return above(3 * kWord); }

private:
    const Cursor& cursor_;
};

}  // namespace erecord::node
