#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "format/module.h"

struct Elf;

namespace ecap {

// What an unwinder needs to know of one address in Go code.
struct GoFrameLayout {
    std::string_view function;  // such as "runtime.goexit"
    ElfAddress entry{};
    // The return address lies `stack_bytes` above the stack pointer throughout [start, end).
    uint32_t stack_bytes = 0;
    ElfAddress start{};
    ElfAddress end{};
    // The toolchain's own flags, where its table has them.
    bool is_top_frame = false;
    bool writes_stack_pointer = false;
};

// Go's function table (pclntab). It points into the Elf, which must outlive it, and trusts nothing.
class GoTable {
public:
    // Null where the file has no table that can be read. Cheap for files that are not Go.
    static std::unique_ptr<GoTable> open(Elf* elf);

    std::optional<GoFrameLayout> frame_layout(ElfAddress address) const;
};

}  // namespace ecap
