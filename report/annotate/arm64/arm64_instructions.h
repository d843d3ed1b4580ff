#pragma once

#include "report/annotate/decode/instruction_set.h"

namespace ereport::arm64 {

extern const InstructionSet kInstructions;

}  // namespace ereport::arm64
