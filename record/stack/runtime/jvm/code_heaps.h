#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// A range of the code cache, which is handed out in blocks of whole segments.
struct CodeHeap {
    AddressRange addresses;
    uint64_t map = 0;
    unsigned segment_bits = 0;

    // The start of the one that holds `address`.
    std::optional<uint64_t> find_block(TargetMemory& memory, uint64_t address) const;
};

// None until the JVM has made them. Those for compiled methods come first.
std::vector<CodeHeap> read_code_heaps(const Layout& layout, TargetMemory& memory);

}  // namespace erecord::jvm
