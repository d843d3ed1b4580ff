#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "format/elf/elf_view.h"

namespace ecap {

// How a file reaches a thread-local variable.
struct ThreadLocalLinking {
    // The relocations that give its distance from the thread pointer, a descriptor, and its module.
    uint64_t offset_relocation;
    uint64_t descriptor_relocation;
    uint64_t module_relocation;
    // A program's own block lies this far above the thread pointer. With 0, it ends there.
    uint64_t gap_bytes;
};

// What a CPU decides about how its 64-bit files are linked.
struct ElfMachine {
    uint16_t elf_number;  // e_machine
    // The type that adds the load address to its addend.
    uint64_t relative_relocation;
    size_t stub_alignment;
    // The slot that `code` at `address` jumps through, if it starts with a PLT stub.
    std::optional<uint64_t> (*slot_of_stub)(std::string_view code, uint64_t address);
    ThreadLocalLinking thread_locals;
};

// Null for a 32-bit file, and for a machine that has no row.
const ElfMachine* machine_of(const ElfView& elf);

}  // namespace ecap
