#pragma once

#include <cstdint>
#include <optional>

#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/php/php_layout.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::php {

// One frame as BPF has pushed it.
struct WalkedFrame {
    uint64_t function;
    // 0 for none.
    uint64_t line;
    uint64_t print;

    uint64_t address() const { return ADDRESS_OF(function); }
    bool has(uint64_t flag) const { return (function & flag) != 0; }
};

// Empty unless it is still the function that BPF saw. The code of a file or an eval has no name,
// and an internal function no file.
std::optional<Code> read_function(TargetMemory& memory, const php_layout& layout,
                                  const WalkedFrame& frame);

// For FRAME_LINE_UNREAD: the frame as BPF would have pushed it, or else without a line.
WalkedFrame with_line(TargetMemory& memory, const php_layout& layout, WalkedFrame frame);

}  // namespace erecord::php
