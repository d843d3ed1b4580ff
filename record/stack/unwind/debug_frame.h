#pragma once

#include <string>

#include "format/elf/elf_view.h"

namespace erecord {

// An ELF file that has nothing but that file's .debug_frame, as an indexed .eh_frame. libdw would
// unpack all debug sections to read it, and then search it from the start. Empty where there is
// none.
std::string recast_debug_frame(const ecap::ElfView& file);

}  // namespace erecord
