#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// A piece of the interpreter, which HotSpot generates as it starts.
struct Codelet {
    enum class Kind : uint8_t {
        // It builds a method's frame. That of a native method also calls it, and returns.
        kEntry,
        // It runs just before or after a call, so its frame is whole although marked as calling.
        kAroundCall,
        // It may remove its frame to pass an exception on.
        kUnwinding,
        kOther,
    };

    AddressRange code;
    Kind kind = Kind::kOther;
};

// By address. Empty until the JVM has generated them all.
std::vector<Codelet> read_codelets(const Layout& layout, TargetMemory& memory);

}  // namespace erecord::jvm
