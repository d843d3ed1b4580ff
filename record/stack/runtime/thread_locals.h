#pragma once

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "format/elf/elf_view.h"
#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/frame_words.h"

namespace erecord {

// The words of a file's thread-local block that may hold a variable.
struct ThreadLocalPlace {
    uint16_t offset = 0;
    uint16_t words = 0;
};

// Without the variable's symbol, BPF tries each word of the block.
inline ThreadLocalPlace find_thread_local(const ecap::ElfView& elf, std::string_view name) {
    if (const auto symbol = find_symbol(elf, name)) {
        return {static_cast<uint16_t>(symbol->address), 1};
    }
    uint64_t bytes = 0;
    for (const ecap::ElfSection& section : elf.sections()) {
        bytes += section.flags & SHF_TLS ? section.size + section.alignment : 0;
    }
    return {0, static_cast<uint16_t>(std::min<uint64_t>(bytes / sizeof(uint64_t), TABLE_WORDS))};
}

}  // namespace erecord
