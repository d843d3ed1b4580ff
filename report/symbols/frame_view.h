#pragma once

#include <cstdint>
#include <string_view>

#include "format/elf/source_names.h"

namespace ereport {

// A SourceFrame whose text belongs to the symbols that it came from.
struct FrameView {
    std::string_view function;
    std::string_view mangled;
    std::string_view file;
    uint32_t line = 0;
    uint32_t start_line = 0;
    ecap::Language language = ecap::Language::kUnknown;
    // Tells apart the blocks of one line. 0 unless the DwarfIndex keeps discriminators.
    uint32_t discriminator = 0;
};

}  // namespace ereport
