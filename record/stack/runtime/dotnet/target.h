#pragma once

#include <cstdint>

#include "record/stack/runtime/dotnet/layout.h"
#include "record/stack/runtime/dotnet/port.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::dotnet {

// One process's runtime, and how to read it.
struct Target {
    TargetMemory& memory;
    const Layout& layout;
    const Port& port;
    // Of g_dacTable, where the runtime lists its globals for debuggers.
    uint64_t globals_address;
};

}  // namespace erecord::dotnet
