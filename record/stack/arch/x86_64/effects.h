#pragma once

#include "record/stack/unwind/effect.h"

namespace erecord::x86 {

// As Arch::effect_at, for 64-bit code.
Effect effect_at(const MachineCode& text, uint64_t address);

}  // namespace erecord::x86
