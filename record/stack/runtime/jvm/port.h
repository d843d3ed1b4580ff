#pragma once

#include <cstdint>
#include <optional>

#include "record/stack/runtime/target_memory.h"
#include "record/stack/unwind/arch.h"

namespace erecord::jvm {

// Of an interpreted frame, in words below the frame pointer.
struct Slots {
    int64_t sender_sp = 1;
    // Not zero while the frame calls a method.
    int64_t last_sp = 2;
    int64_t method = 3;
    int64_t pool_cache;
    int64_t locals;
    int64_t bytecode;
    int64_t last;
};

// Registers go by their DWARF numbers.
struct Conventions {
    Slots slots;
    // In which HotSpot passes the return address of an exception, the method that it calls, and the
    // caller's stack pointer.
    unsigned thrower_register;
    unsigned method_register;
    unsigned sender_register;
    unsigned bytecode_register;
};

// Knows HotSpot on one CPU.
struct Port {
    const Arch& arch;
    Conventions (*conventions_of)(uint32_t version);
    // Of the call before `pc` in the code cache: 0 where it does not show, and empty for no call.
    std::optional<uint64_t> (*call_target)(TargetMemory& memory, uint64_t pc);
    // The return barrier opens by loading a JavaThread's ContinuationEntry. This gives the offset
    // of that, or nothing for other code.
    std::optional<uint32_t> (*read_return_barrier)(TargetMemory& memory, uint64_t pc);
};

}  // namespace erecord::jvm
