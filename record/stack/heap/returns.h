#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "format/elf/elf_view.h"
#include "format/elf/plt.h"
#include "format/elf/unwind_ranges.h"
#include "record/model/heap_prober.h"
#include "record/stack/unwind/arch.h"

namespace erecord {

// Finds where functions return. Only code that an entry leads to is decoded, as a breakpoint inside
// an instruction would break the program. So what only a computed jump reaches is left out.
class ReturnFinder {
public:
    // Both must outlive it.
    ReturnFinder(const ecap::ElfView& elf, const Arch& arch)
        : elf_(elf),
          arch_(arch),
          functions_(ecap::read_unwind_ranges(elf)),
          stubs_(ecap::read_plt_stubs(elf)) {}

    // By address. Those of a function that it ends by jumping to are its own.
    std::map<uint64_t, HeapCall> find(uint64_t entry) const;

private:
    bool returns_its_argument(const ecap::PltTarget& target) const;
    std::optional<uint64_t> destination_of(uint64_t target) const;

    const ecap::ElfView& elf_;
    const Arch& arch_;
    ecap::AddressRanges functions_;
    ecap::RangeMap<ecap::PltTarget> stubs_;
};

// Whether the kernel has to single-step the instruction, as all but pushes and jumps.
bool is_stepped(const ecap::ElfView& elf, const Arch& arch, uint64_t address);

}  // namespace erecord
