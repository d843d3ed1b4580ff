#pragma once

#include <memory>
#include <string>

#include "report/symbols/elf_file.h"

namespace ereport {

struct Relocated {
    // Null where it cannot be made, and then `problem` says why.
    std::unique_ptr<ElfFile> file;
    std::string problem;
};

// A copy of a relocatable file that reads like a linked debug-only file: each section has an
// address of its own, which the symbols and the DWARF use. Sections keep their numbers.
Relocated relocate(const ElfFile& file);

}  // namespace ereport
