#pragma once

#include "report/annotate/decode/instruction_set.h"

namespace ereport::x86_64 {

extern const InstructionSet kInstructions;

}  // namespace ereport::x86_64
