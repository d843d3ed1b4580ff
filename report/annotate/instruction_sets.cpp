#include "report/annotate/instruction_sets.h"

#include "report/annotate/arm64/arm64_instructions.h"
#include "report/annotate/x86_64/x86_64_instructions.h"

namespace ereport {

const InstructionSet* instruction_set_of(const ecap::ElfView& elf) {
    for (const InstructionSet* set : {&x86_64::kInstructions, &arm64::kInstructions}) {
        if (set->elf_number == elf.machine()) {
            return set;
        }
    }
    return nullptr;
}

}  // namespace ereport
