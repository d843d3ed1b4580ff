#pragma once

#include <cstdint>
#include <vector>

#include "report/profile/raw_profile.h"

namespace ereport {

struct WovenFrame {
    enum class Part : uint32_t { kWhole, kPhysical, kInlined };
    uint32_t frame = 0;
    Part part = Part::kWhole;

    bool operator==(const WovenFrame&) const = default;
};

// The raw frames of a native and an interpreter stack in call order, root first.
//
// Each native INTERPRETER_LOOP frame runs one group of interpreter frames, which starts at an
// INTERPRETER_ENTRY frame and goes right after it. Loops and groups pair up from the leaf, since
// either stack may be cut at its root. Groups that find no loop go before all native frames.
// What is inlined into a loop works for the interpreted code, so it comes after the group.
std::vector<WovenFrame> weave(const RawProfile& raw, uint32_t native_stack,
                              uint32_t interpreter_stack);

}  // namespace ereport
