#pragma once

#include <cstdint>
#include <string_view>

#include "format/elf/elf_view.h"

namespace erecord {

// Addresses are link-time ones, in a 64-bit file.

// What the pointer at `address` will point at, if the file itself defines that.
uint64_t pointer_at(const ecap::ElfView& elf, uint64_t address);
// The address of an exported variable, or 0. Where the file's code reaches it through a word, that
// word's address with VARIABLE_IS_INDIRECT.
uint64_t find_variable(const ecap::ElfView& elf, std::string_view name);

}  // namespace erecord
