#pragma once

#include "record/stack/unwind/effect.h"

namespace erecord::arm64 {

// As Arch::effect_at.
Effect effect_at(const MachineCode& text, uint64_t address);

}  // namespace erecord::arm64
