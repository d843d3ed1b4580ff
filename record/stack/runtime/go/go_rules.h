#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "format/elf/elf_view.h"
#include "format/elf/go/go_table.h"
#include "format/elf/module.h"
#include "record/stack/runtime/go/go_layout.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/rule.h"

namespace erecord::go {

// What a function of the runtime does that its stack sizes do not tell.
enum class Role {
    kNone,
    kRoot,
    kSignalHandler,
    kByRegisters,  // its instructions and the registers tell more
    kInjected,     // the signal handler makes it look called by whatever it interrupted
    kDispatch,
    // The rest change stacks.
    kKeepsFramePointer,
    kLeavesForGood,
    kGrows,
    kResumes,
    kCallsRuntime,
    kCallsC,
};

// What Go's runtime does differently on each CPU.
struct Port {
    const Arch& arch;
    // The functions at which a program starts.
    std::span<const std::string_view> entry_points;
    // Of a function that has taken so much of its stack.
    Rule (*sized_frame)(const Arch& arch, uint32_t stack_bytes);
    // Of one that changes stacks, at a position in its code. `ordinary` holds while it is on the
    // stack that it was called on.
    Rule (*switch_rule)(const Arch& arch, Role role, Rule ordinary, std::string_view code,
                        size_t at);
    // All zero for Go code in a shared library.
    go_layout (*find_layout)(const ecap::GoTable& table, const ecap::ElfView& view);
    // Where in a goroutine the code of `runtime_setProfLabel` stores its argument, or 0.
    uint32_t (*find_labels_offset)(std::string_view code);

    // These two are null where a call pushes its return address, which settles them.
    bool (*has_usual_frame)(std::string_view code, uint32_t stack_bytes) = nullptr;
    // Adds what the signal handler has put on the stack to make a function look called.
    void (*make_injected)(Rule& rule) = nullptr;
};

// Go's frame pointers skip the caller of a frameless leaf, so rules come from its stack sizes.
// `code` is the machine code from the function's entry on. Empty where they do not tell.
std::optional<Row> find_row(const ecap::GoFrameLayout& layout, ecap::ElfAddress address,
                            std::string_view code, const Port& port);

}  // namespace erecord::go
