#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// The text of the Symbol that the word at `place` points to.
std::optional<std::string> read_symbol(const Layout& layout, TargetMemory& memory, uint64_t place);

// The objects of a Java class that HotSpot itself relies on.
struct KnownClass {
    uint64_t bytes = 0;
    // Of the fields that it declares, by name.
    std::map<std::string, uint64_t> offsets;
};

// From 21 on. It has no fields where it cannot be found.
KnownClass read_known_class(const Layout& layout, TargetMemory& memory, std::string_view name);

}  // namespace erecord::jvm
