#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "record/stack/unwind/rule.h"

namespace erecord::arm64 {

// The machine code from an address on.
using CodeReader = std::function<std::string_view(uint64_t address)>;

struct Outlook {
    // Set where some path returns, and all that do agree. It restores only sp, fp and pc.
    std::optional<Rule> rule;
    // Some path calls without saving the link register, so the function has saved that already.
    bool has_frame = false;
};

// Follows the code from `pc` on, both ways at each branch and over each call, to where it returns.
Outlook look_ahead(const CodeReader& code, uint64_t pc, size_t most_instructions);

}  // namespace erecord::arm64
