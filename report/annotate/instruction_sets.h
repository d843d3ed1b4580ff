#pragma once

#include "format/elf/elf_view.h"
#include "report/annotate/decode/instruction_set.h"

namespace ereport {

// Null for a CPU that has none.
const InstructionSet* instruction_set_of(const ecap::ElfView& elf);

}  // namespace ereport
