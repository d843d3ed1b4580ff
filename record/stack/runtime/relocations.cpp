#include "record/stack/runtime/relocations.h"

#include <elf.h>

#include <optional>

#include "format/base/byte_reader.h"
#include "format/elf/elf_symbols.h"
#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/variable_place.h"

namespace erecord {
namespace {

struct Relocation {
    uint64_t place = 0;
    uint64_t target = 0;
    bool is_by_name = false;
};

template <typename Predicate>
std::optional<Relocation> find_relocation(const ecap::ElfView& elf, Predicate is_wanted) {
    const ecap::ElfSection* section = elf.section(".rela.dyn");
    if (!section || section->link >= elf.sections().size()) {
        return std::nullopt;
    }
    const ecap::ElfSymbols symbols(elf, elf.sections()[section->link]);
    for (ecap::ByteReader reader(section->bytes); !reader.at_end();) {
        const auto row = reader.read<Elf64_Rela>();
        const uint64_t symbol = ELF64_R_SYM(row.r_info);
        const Relocation relocation{
            row.r_offset, (symbol != 0 ? symbols[symbol].address : 0) + row.r_addend, symbol != 0};
        if (is_wanted(relocation)) {
            return relocation;
        }
    }
    return std::nullopt;
}

}  // namespace

uint64_t pointer_at(const ecap::ElfView& elf, uint64_t address) {
    const auto found =
        find_relocation(elf, [=](const Relocation& other) { return other.place == address; });
    return found ? found->target : ecap::ByteReader(elf.loaded_at(address)).u64();
}

uint64_t find_variable(const ecap::ElfView& elf, std::string_view name) {
    const uint64_t address = range_of(find_export(elf, name)).start;
    // A pointer anywhere else may be changed later.
    const ecap::ElfSection* table = elf.section(".got");
    if (address == 0 || !table) {
        return address;
    }
    const auto found = find_relocation(elf, [=](const Relocation& other) {
        return other.is_by_name && other.target == address &&
               other.place - table->address < table->size;
    });
    return found ? found->place | VARIABLE_IS_INDIRECT : address;
}

}  // namespace erecord
