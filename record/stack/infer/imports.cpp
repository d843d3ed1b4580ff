#include "record/stack/infer/imports.h"

#include <elf.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "format/elf/elf_dynamic.h"
#include "format/elf/elf_machine.h"
#include "format/elf/elf_symbols.h"

namespace erecord::infer {
namespace {

constexpr size_t kMostRelocations = 1 << 16;
constexpr size_t kLongestName = 64;

// Those of the C and C++ runtimes, between spaces.
constexpr std::string_view kNeverReturn =
    " abort exit _exit _Exit quick_exit pthread_exit thrd_exit err errx verr verrx longjmp _longjmp"
    " siglongjmp __longjmp_chk __assert __assert_fail __assert_perror_fail __stack_chk_fail"
    " __chk_fail __libc_start_main __pthread_unwind_next _Unwind_Resume __cxa_throw __cxa_rethrow"
    " __cxa_bad_cast __cxa_bad_typeid __cxa_call_unexpected __cxa_call_terminate"
    " __cxa_throw_bad_array_new_length _ZSt9terminatev _ZSt21__glibcxx_assert_failPKciS0_S0_ ";

bool never_returns(std::string_view name) {
    name = name.substr(0, name.find('\0'));
    const bool is_thrower =
        name.starts_with("_ZSt") && name.substr(0, 16).find("__throw_") != name.npos;
    return is_thrower || kNeverReturn.find(" " + std::string(name) + " ") != kNeverReturn.npos;
}

}  // namespace

std::optional<uint64_t> Imports::slot_of_stub(const MachineCode& text, uint64_t address) const {
    const ecap::ElfMachine* machine = file_ ? ecap::machine_of(*file_) : nullptr;
    return machine ? machine->slot_of_stub(text.from(address), address) : std::nullopt;
}

uint64_t Imports::find(uint64_t slot) {
    if (!known_) {
        read();
    }
    const auto found = std::ranges::lower_bound(*known_, std::pair(slot, uint64_t{0}));
    return found != known_->end() && found->first == slot ? found->second : kUnknown;
}

void Imports::read() {
    auto& known = known_.emplace();
    if (!file_) {
        return;
    }
    const ecap::DynamicTables tables = ecap::read_dynamic_tables(*file_);
    const ecap::ElfSymbols symbols(*file_, tables);
    for (const std::string_view table : {tables.plt_relocations, tables.relocations}) {
        // Those without a symbol come first, and may number millions.
        const size_t count = table.size() / sizeof(Elf64_Rela);
        for (size_t index = count - std::min(count, kMostRelocations); index < count; ++index) {
            const auto relocation =
                ecap::ByteReader(table, index * sizeof(Elf64_Rela)).read<Elf64_Rela>();
            const size_t number = ELF64_R_SYM(relocation.r_info);
            const ecap::ElfSymbol symbol = number != 0 ? symbols[number] : ecap::ElfSymbol{};
            if (symbol.section != SHN_UNDEF && symbol.type == STT_FUNC) {
                known.emplace_back(relocation.r_offset, symbol.address);
            } else if (number != 0 && symbol.section == SHN_UNDEF &&
                       never_returns(symbol.raw_name.substr(0, kLongestName))) {
                known.emplace_back(relocation.r_offset, kNeverReturns);
            }
        }
    }
    std::ranges::sort(known);
}

}  // namespace erecord::infer
