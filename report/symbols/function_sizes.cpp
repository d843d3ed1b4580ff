#include "report/symbols/function_sizes.h"

#include <elf.h>

#include <algorithm>

#include "format/elf/elf_symbols.h"

namespace ereport {

FunctionSizes::FunctionSizes(const ecap::ElfView& elf) {
    if (const ecap::ElfSection* table = elf.section(".symtab")) {
        const ecap::ElfSymbols symbols(elf, *table);
        for (size_t index = 0; index < symbols.size(); ++index) {
            if (const ecap::ElfSymbol symbol = symbols[index];
                symbol.type == STT_FUNC && symbol.size != 0) {
                by_start_.emplace(symbol.address, symbol.size);
            }
        }
    }
}

bool FunctionSizes::contradict(Dwarf_Die skeleton, const DwarfScopes& scopes) const {
    bool differs = false;
    for_each_range(skeleton, [&](uint64_t start, uint64_t end) {
        for (auto next = by_start_.lower_bound(start);
             !differs && next != by_start_.end() && next->first < end;
             next = by_start_.upper_bound(next->first)) {
            differs = contradict_at(next->first, scopes);
        }
    });
    return differs;
}

bool FunctionSizes::contradict_at(uint64_t start, const DwarfScopes& scopes) const {
    uint32_t scope = scopes.find(start);
    if (scope == DwarfScopes::kNone) {
        return false;
    }
    while (scopes.caller_of(scope) != DwarfScopes::kNone) {
        scope = scopes.caller_of(scope);
    }
    Dwarf_Die function = scopes.entry_of(scope);
    Dwarf_Addr low = 0;
    Dwarf_Addr high = 0;
    const auto [first, last] = by_start_.equal_range(start);
    // One in several pieces has no such bounds.
    return dwarf_lowpc(&function, &low) == 0 && low == start &&
           dwarf_highpc(&function, &high) == 0 &&
           std::none_of(first, last, [&](const auto& row) { return row.second == high - low; });
}

}  // namespace ereport
