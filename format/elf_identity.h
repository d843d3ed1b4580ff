#pragma once

#include <vector>

#include "format/module.h"

struct Elf;

namespace ecap {

// Both trust nothing in the file, and work from program headers alone where it has no sections.
// What cannot be read comes back empty.
ElfIdentity read_identity(Elf* elf);
std::vector<LoadSegment> read_executable_segments(Elf* elf);

}  // namespace ecap
