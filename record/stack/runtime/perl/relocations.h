#pragma once

#include <cstdint>

#include "format/elf/elf_view.h"

namespace erecord {

// Both take and give link-time addresses, in a 64-bit file.

// What the pointer at `address` will point at, if the file itself defines that.
uint64_t pointer_at(const ecap::ElfView& elf, uint64_t address);
// The word through which the file's code reaches its variable at `address`, or 0. A program that
// uses a library's variable may hold it in the library's stead.
uint64_t find_pointer_to(const ecap::ElfView& elf, uint64_t address);

}  // namespace erecord
