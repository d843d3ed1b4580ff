#include "report/symbols/kernel_module_map.h"

#include <elf.h>

#include <algorithm>

#include "format/elf/elf_symbols.h"
#include "format/elf/kernel_address.h"

namespace ereport {
namespace {

bool is_code(const ecap::ElfSection& section) {
    return (section.flags & SHF_EXECINSTR) != 0 && (section.flags & SHF_ALLOC) != 0;
}

// The kernel loads these in the order of the file, and those that only start the module elsewhere.
bool is_lasting_code(const ecap::ElfSection& section) {
    return is_code(section) && section.size > 0 && !section.name.starts_with(".init");
}

}  // namespace

KernelModuleMap::KernelModuleMap(const ecap::ElfView& relocated) {
    const std::vector<ecap::ElfSection>& sections = relocated.sections();
    if (const auto first = std::ranges::find_if(sections, is_lasting_code);
        first != sections.end() && first->name == ".text") {
        text_ = {first->address, first->size};
    }
    const ecap::ElfSection* table = relocated.section(".symtab");
    if (!table) {
        return;
    }
    const ecap::ElfSymbols rows(relocated, *table);
    for (size_t i = 0; i < rows.size(); ++i) {
        const ecap::ElfSymbol symbol = rows[i];
        if (symbol.section >= sections.size() || !is_code(sections[symbol.section])) {
            continue;
        }
        const ecap::ElfSection& section = sections[symbol.section];
        const uint64_t rest =
            section.size - std::min(section.size, symbol.address - section.address);
        // A label of assembly code has no size.
        const Code code{symbol.address, symbol.size > 0 ? std::min(symbol.size, rest) : rest};
        Code& known =
            symbols_.try_emplace(ecap::kernel_symbol_address(symbol.versioned_name()), code)
                .first->second;
        if (known.start != code.start) {
            known.size = 0;
        }
    }
}

std::optional<ecap::ElfAddress> KernelModuleMap::place(uint64_t frame_address) const {
    Code code = text_;
    uint64_t offset = frame_address;
    if (!ecap::is_module_text_offset(frame_address)) {
        offset %= uint64_t{1} << ecap::kKernelSymbolOffsetBits;
        const auto symbol = symbols_.find(frame_address - offset);
        code = symbol != symbols_.end() ? symbol->second : Code{};
    }
    return offset < code.size ? std::optional(ecap::ElfAddress{code.start + offset}) : std::nullopt;
}

bool may_place_named_frame(uint64_t frame_address) {
    return !ecap::is_module_text_offset(frame_address);
}

}  // namespace ereport
