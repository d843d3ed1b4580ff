#pragma once

#include <cstdint>
#include <optional>

#include "record/stack/runtime/dotnet/target.h"

namespace erecord::dotnet {

// Where a process has a module's metadata.
struct MetadataPlace {
    uint64_t address = 0;
    uint32_t bytes = 0;
    // The module is made by Reflection.Emit, and this copy is replaced with each type that it
    // gains.
    bool is_emitted = false;

    bool operator==(const MetadataPlace&) const = default;
};

std::optional<MetadataPlace> find_metadata(const Target& target, uint64_t module);

}  // namespace erecord::dotnet
