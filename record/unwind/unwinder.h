#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "record/ending.h"
#include "record/unwind/code_view.h"

namespace erecord {

struct UserFrame {
    const Mapping* mapping = nullptr;
    // A run-time address, ready to look up.
    uint64_t address = 0;
    // What found its caller. `kernel_rule` is set where BPF may use the same.
    RuleSpan span;
};

// Walks a copied stack, adding to `frames` (leaf first) until they number `max_depth`.
Ending unwind(CodeView& code, const stack_copy& copy, std::span<const std::byte> bytes,
              const Abi& abi, size_t max_depth, std::vector<UserFrame>& frames);

}  // namespace erecord
