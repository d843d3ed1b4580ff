#pragma once

#include <algorithm>
#include <vector>

#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/cursor.h"

namespace erecord {

// A runtime's port is what it knows of one CPU. Null where it has none for this one.
template <typename Port>
const Port* find_port(const std::vector<const Port*>& ports, const Arch& arch) {
    const auto found =
        std::ranges::find(ports, &arch, [](const Port* port) { return &port->arch; });
    return found != ports.end() ? *found : nullptr;
}

// How a port moves from a runtime's frame to a caller. False where that does not fit the stack.
using ReturnTo = bool (*)(CodeView& code, Cursor& cursor, uint64_t pc, uint64_t sp,
                          std::optional<uint64_t> bp);

// Where a frame tells its caller's stack pointer exactly.
inline bool return_as_told(CodeView& /*code*/, Cursor& cursor, uint64_t pc, uint64_t sp,
                           std::optional<uint64_t> bp) {
    cursor.return_to(pc, sp, bp);
    return true;
}

}  // namespace erecord
