#pragma once

#include <variant>

#include "format/elf_view.h"
#include "format/range_map.h"

namespace ecap {

using AddressRanges = RangeMap<std::monostate>;

// The code that each entry of `.eh_frame` covers: where functions lie, even in a stripped file.
// libdw tells only the bounds of a row of rules, not those of its entry.
AddressRanges read_unwind_ranges(const ElfView& elf);

}  // namespace ecap
