#pragma once

#include <string_view>

#include "format/elf/module.h"

// What makes the frames of two segments the same.
namespace ereport {

// Whether an address in it means the same code in every segment that has the module.
inline bool has_stable_addresses(const ecap::Module& module) {
    switch (module.kind) {
        case ecap::ModuleKind::kElf:
        case ecap::ModuleKind::kVdso:
        case ecap::ModuleKind::kKernel:
        case ecap::ModuleKind::kKernelModule:
            return !module.identity.empty();
        case ecap::ModuleKind::kAnonymous:
            return true;
        default:
            return false;
    }
}

inline bool has_file_offsets(const ecap::Module& module) {
    return module.kind == ecap::ModuleKind::kElf || module.kind == ecap::ModuleKind::kVdso;
}

// Of the names that captures carry for one frame, the worthiest is shown. It is above 0.
inline int worth_of_name(std::string_view name, bool has_file) {
    return 1 + (name.find("+0x") == std::string_view::npos ? 2 : 0) + (has_file ? 1 : 0);
}

}  // namespace ereport
