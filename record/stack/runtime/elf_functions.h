#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "format/elf/elf_symbols.h"
#include "format/elf/elf_view.h"
#include "format/elf/unwind_ranges.h"
#include "record/stack/unwind/arch.h"

namespace erecord {

// Link-time addresses.
struct AddressRange {
    uint64_t start = 0;
    uint64_t end = 0;

    bool contains(uint64_t address) const { return address >= start && address < end; }
    uint64_t size() const { return end - start; }
    bool operator==(const AddressRange&) const = default;
};

inline bool any_contains(std::span<const AddressRange> ranges, uint64_t address) {
    return std::ranges::any_of(ranges,
                               [&](const AddressRange& range) { return range.contains(address); });
}

// Empty for none.
inline AddressRange range_of(const std::optional<ecap::ElfSymbol>& symbol) {
    return symbol ? AddressRange{symbol->address, symbol->address + symbol->size} : AddressRange{};
}

inline AddressRange range_of_section(const ecap::ElfView& elf, std::string_view name) {
    const ecap::ElfSection* section = elf.section(name);
    return section ? AddressRange{section->address, section->address + section->size}
                   : AddressRange{};
}

// A symbol that the file defines and exports. It touches only a few pages, so any file may be
// asked.
std::optional<ecap::ElfSymbol> find_export(const ecap::ElfView& elf, std::string_view name);
// The same, or else a symbol of the full table, which is searched from end to end.
std::optional<ecap::ElfSymbol> find_symbol(const ecap::ElfView& elf, std::string_view name);

// Where functions lie and what they call, even in a stripped file.
class ElfFunctions {
public:
    ElfFunctions(const ecap::ElfView& elf, const Arch& arch)
        : elf_(elf), arch_(arch), ranges_(ecap::read_unwind_ranges(elf)) {}

    // Those that `function` calls, or leaves by a jump.
    std::vector<AddressRange> callees(const AddressRange& function) const;
    // The function, and the parts that the compiler moved out of it as seldom run.
    std::vector<AddressRange> with_cold_parts(const AddressRange& function) const;

private:
    std::vector<uint64_t> branch_targets(const AddressRange& function, bool with_calls) const;

    const ecap::ElfView& elf_;
    const Arch& arch_;
    ecap::AddressRanges ranges_;
};

}  // namespace erecord
