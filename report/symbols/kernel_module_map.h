#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "format/elf/elf_view.h"
#include "format/elf/module.h"

namespace ereport {

// Where the frames of a loadable kernel module lie in its relocated file.
class KernelModuleMap {
public:
    // Of no file, so nothing has a place.
    KernelModuleMap() = default;
    explicit KernelModuleMap(const ecap::ElfView& relocated);

    // Nothing where the address fits no code, or more than one piece of it.
    std::optional<ecap::ElfAddress> place(uint64_t frame_address) const;

private:
    struct Code {
        uint64_t start = 0;
        uint64_t size = 0;
    };

    Code text_;
    // By ecap::kernel_symbol_address. Empty for a name that two places have.
    std::unordered_map<uint64_t, Code> symbols_;
};

// Whether a file may rename a module's frame. Releases that read no such files give frames small
// numbers when they redact, and those look like offsets.
bool may_place_named_frame(uint64_t frame_address);

}  // namespace ereport
