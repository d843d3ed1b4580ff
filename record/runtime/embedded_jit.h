#pragma once

#include "format/elf_view.h"
#include "record/runtime/elf_functions.h"

namespace erecord {

// Where a file holds code that a JIT compiler made when the file was built, as V8's builtins are.
// Like the rest of that compiler's code it has frame pointers and no unwind data. Empty if none.
AddressRange find_embedded_jit_code(const ecap::ElfView& elf);

}  // namespace erecord
