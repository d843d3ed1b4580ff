#include "format/elf/module.h"

namespace ecap {

std::optional<ElfAddress> Module::to_elf_address(FileOffset offset) const {
    if (raw(offset) & kVariableBit) {
        return ElfAddress{raw(offset)};
    }
    for (const LoadSegment& segment : segments) {
        const uint64_t distance = raw(offset) - raw(segment.offset);
        if (offset >= segment.offset && distance < segment.size) {
            return ElfAddress{raw(segment.address) + distance};
        }
    }
    return std::nullopt;
}

}  // namespace ecap
