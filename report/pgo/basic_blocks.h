#pragma once

#include <cstdint>
#include <vector>

#include "report/annotate/decode/instruction_set.h"

namespace ereport {

// Instructions that all run equally often. It is never empty, and has no padding.
using BasicBlock = std::vector<Instruction>;

// Of one function's instructions, in their order. A case of a jump table that the case before it
// falls into starts no block, as no instruction names it.
std::vector<BasicBlock> split_into_blocks(std::vector<Instruction> instructions);

}  // namespace ereport
