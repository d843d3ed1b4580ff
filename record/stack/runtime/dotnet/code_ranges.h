#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "record/stack/runtime/dotnet/target.h"

// The runtime's own map from an address to the heap or image that holds it.
namespace erecord::dotnet {

struct CodeRange {
    uint64_t start = 0;
    uint64_t end = 0;
    // Its code may be freed: that of dynamic methods, and of assemblies that can be unloaded.
    bool is_collectible = false;
    // The first is set for jitted code, the second for precompiled code, and neither for stubs.
    uint64_t heap = 0;
    uint64_t module = 0;
};

// 0 before the runtime has started, and where the process cannot be read.
uint64_t find_range_map(const Target& target);
std::optional<CodeRange> find_range(const Target& target, uint64_t map, uint64_t address);
std::vector<CodeRange> list_collectible_ranges(const Target& target, uint64_t map);

}  // namespace erecord::dotnet
