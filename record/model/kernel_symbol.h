#pragma once

#include <cstdint>
#include <string>

namespace erecord {

struct KernelSymbol {
    // Empty where only the extent of the image or the module is known.
    std::string name;
    // Empty for the kernel's own image.
    std::string module;
    uint64_t start = 0;
    uint64_t size = 0;
};

}  // namespace erecord
