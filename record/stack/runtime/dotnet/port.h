#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "record/stack/runtime/ports.h"
#include "record/stack/runtime/target_memory.h"
#include "record/stack/unwind/row_source.h"

namespace erecord::dotnet {

// Code with one prologue: a method's main part, or a funclet, which is one of its handlers.
struct Function {
    uint64_t start = 0;
    uint64_t end = 0;
    // For the Port to read.
    std::string unwind_info;
};

// Where a frame keeps its return address, at one instruction.
struct FrameShape {
    static constexpr uint32_t kNoSize = UINT32_MAX;

    // Bytes above the stack pointer.
    uint32_t above_sp = 0;
    // Bytes above the frame pointer, or 0 where the frame has not set that up.
    uint32_t above_bp = 0;
    // The caller's frame pointer lies so far below it, or is still in its register for 0.
    uint32_t saved_bp = 0;
    // Then the frame has saved nothing, or has restored it.
    bool is_in_link_register = false;
};

// All of CoreCLR's code that a CPU decides.
struct Port {
    uint16_t elf_machine;
    uint32_t first_version = 0;
    // Of an entry in a table of functions. Each opens with its start, in 32 bits from some base.
    uint32_t entry_bytes;
    // How many words a stub may push before it jumps on.
    uint32_t most_stub_words;
    // Where this is not 0, `instructions` are up to so many bytes before `pc`, and one word more.
    uint32_t lead_bytes = 0;
    // What the page with the runtime's copy of its write barriers opens with.
    std::string_view barrier_page_start;

    std::optional<Function> (*read_function)(TargetMemory& memory, uint64_t base,
                                             std::string_view entry);
    // `instructions` are those at `pc`, or empty where that is a return address.
    std::optional<FrameShape> (*shape_at)(const Function& function, uint64_t pc,
                                          std::string_view instructions);
    // Whether the frame pointer in a funclet is its method's, as it is but on the way in and out.
    bool (*has_methods_bp)(const Function& funclet, uint64_t pc, std::string_view instructions);
    ReturnTo return_to;
    // Corrects the unwind data of the runtime's own file. Null where that is right.
    std::unique_ptr<RowSource> (*mend_rows)(std::unique_ptr<RowSource> rows) = nullptr;
};

}  // namespace erecord::dotnet
