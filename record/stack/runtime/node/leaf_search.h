#pragma once

#include <cstdint>
#include <string_view>

#include "record/stack/runtime/node/port.h"

namespace erecord::node {

// What a search cannot tell from where instructions lead.
struct LeafSigns {
    // Whether the computed jump that ends there goes through a table, and so is no tail call.
    bool (*ends_switch)(CodeView& code, uint64_t end);
    // What a builtin does just before it moves its return address, if any does that.
    std::string_view lowers_stack;
};

// Follows the code to the first instruction that shows whether it has a frame. Any way that the
// code may take shows the same.
LeafFrame search_leaf(CodeView& code, const Cursor& leaf, LeafPlace place, const LeafSigns& signs);

}  // namespace erecord::node
