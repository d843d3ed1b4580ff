#pragma once

#include <cstdint>

#include "record/stack/arch/x86_64/decoder.h"

namespace erecord::x86 {

// The general registers that it may write, as a bit for each DWARF number. What a push, a pop, a
// call or a return does to the stack pointer is left out.
uint32_t written_registers(const Instruction& instruction);

}  // namespace erecord::x86
