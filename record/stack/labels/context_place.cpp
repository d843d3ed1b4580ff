#include "record/stack/labels/context_place.h"

#include <elf.h>

#include <algorithm>

#include "format/base/byte_reader.h"
#include "format/elf/elf_machine.h"
#include "format/elf/elf_symbols.h"
#include "record/stack/runtime/elf_functions.h"

namespace erecord {
namespace {

constexpr std::string_view kVariable = "otel_thread_ctx_v1";

// A program's block is the nearest to the thread pointer.
ContextPlace place_in_program(const ecap::ElfSegment& block, uint64_t offset, uint64_t gap_bytes) {
    const uint64_t mask = std::max<uint64_t>(block.alignment, 1) - 1;
    const uint64_t start =
        gap_bytes != 0 ? gap_bytes + ((block.address - gap_bytes) & mask)
                       : -(block.memory_size + ((-block.address - block.memory_size) & mask));
    return {CONTEXT_AT_DISTANCE, start + offset};
}

// The loader decides where a library's block is, and whose variable it is to use.
ContextPlace place_in_library(const ecap::ElfView& elf, const ecap::ThreadLocalLinking& linking) {
    for (const ecap::ElfSection& section : elf.sections()) {
        if (section.type != SHT_RELA || section.link >= elf.sections().size()) {
            continue;
        }
        const ecap::ElfSymbols symbols(elf, elf.sections()[section.link]);
        for (ecap::ByteReader reader(section.bytes); !reader.at_end();) {
            const auto row = reader.read<Elf64_Rela>();
            const uint64_t type = ELF64_R_TYPE(row.r_info);
            const context_way way = type == linking.offset_relocation       ? CONTEXT_BY_DISTANCE
                                    : type == linking.descriptor_relocation ? CONTEXT_BY_DESCRIPTOR
                                    : type == linking.module_relocation     ? CONTEXT_BY_MODULE
                                                                            : CONTEXT_NONE;
            if (way != CONTEXT_NONE && symbols[ELF64_R_SYM(row.r_info)].name() == kVariable) {
                return {way, row.r_offset};
            }
        }
    }
    return {};
}

}  // namespace

ContextPlace find_context_place(const ecap::ElfView& elf, bool is_program) {
    const ecap::ElfMachine* machine = ecap::machine_of(elf);
    const auto block = std::ranges::find(elf.segments(), PT_TLS, &ecap::ElfSegment::type);
    if (!machine || block == elf.segments().end()) {
        return {};
    }
    // A program exports nothing unless it is told to.
    const auto symbol = (is_program ? find_symbol : find_export)(elf, kVariable);
    if (!symbol || symbol->type != STT_TLS) {
        return {};
    }
    return is_program ? place_in_program(*block, symbol->address, machine->thread_locals.gap_bytes)
                      : place_in_library(elf, machine->thread_locals);
}

}  // namespace erecord
