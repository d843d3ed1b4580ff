#include "record/runtime/embedded_jit.h"

namespace erecord {

// No exported symbol marks the builtins, but they are by far the largest gap in the unwind data.
AddressRange find_embedded_jit_code(const ecap::ElfView& elf) {
    constexpr uint64_t kLeastBytes = 256 << 10;
    if (!find_export(elf, "_ZN2v82V810GetVersionEv")) {
        return {};
    }
    const ecap::AddressRanges functions = ecap::read_unwind_ranges(elf);
    const ecap::ElfSection* text = elf.section(".text");
    AddressRange largest;
    uint64_t covered = 0;
    for (const auto& function : functions.ranges()) {
        if (text && covered >= text->address && function.start - text->address < text->size &&
            function.start > covered + largest.size()) {
            largest = {covered, function.start};
        }
        covered = function.furthest_end;
    }
    return largest.size() >= kLeastBytes ? largest : AddressRange{};
}

}  // namespace erecord
