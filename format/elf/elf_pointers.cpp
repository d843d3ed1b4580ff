#include "format/elf/elf_pointers.h"

#include <elf.h>

#include <algorithm>

#include "format/base/byte_reader.h"
#include "format/elf/elf_dynamic.h"
#include "format/elf/elf_machine.h"

namespace ecap {
namespace {

constexpr uint64_t kMostRelocationBytes = uint64_t{256} << 20;

}  // namespace

void ElfPointers::index_relocations() const {
    auto& found = relocations_.emplace();
    // The 32-bit targets keep a relocation's value in its place, so only Elf64_Rela matters.
    const ElfMachine* machine = machine_of(elf_);
    if (!machine) {
        return;
    }
    ByteReader reader(read_dynamic_tables(elf_).relocations.substr(0, kMostRelocationBytes));
    while (!reader.at_end()) {
        const auto relocation = reader.read<Elf64_Rela>();
        if (relocation.r_info == machine->relative_relocation) {
            found.emplace_back(relocation.r_offset, relocation.r_addend);
        }
    }
    std::ranges::sort(found);
}

uint64_t ElfPointers::read(uint64_t address) const {
    if (const uint64_t stored = ByteReader(elf_.loaded_at(address)).sized(elf_.pointer_size())) {
        return stored;
    }
    if (!relocations_) {
        index_relocations();
    }
    const auto& all = *relocations_;
    const auto found = std::ranges::lower_bound(all, std::pair{address, uint64_t{0}});
    return found != all.end() && found->first == address ? found->second : 0;
}

}  // namespace ecap
