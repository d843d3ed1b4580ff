#pragma once

#include <cstdint>
#include <map>

#include "format/elf/elf_view.h"
#include "report/symbols/dwarf_scopes.h"

namespace ereport {

// gcc and clang give a split unit the same id again where only the bodies of its functions have
// changed. The symbol table then tells the builds apart, unless all sizes stayed the same.
class FunctionSizes {
public:
    explicit FunctionSizes(const ecap::ElfView& elf);

    // Whether a function of `scopes` has another size than the symbols at its start. `skeleton` is
    // their unit in the binary.
    bool contradict(Dwarf_Die skeleton, const DwarfScopes& scopes) const;

private:
    bool contradict_at(uint64_t start, const DwarfScopes& scopes) const;

    std::multimap<uint64_t, uint64_t> by_start_;
};

}  // namespace ereport
