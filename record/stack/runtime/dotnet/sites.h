#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "record/stack/runtime/dotnet/known_code.h"
#include "record/stack/runtime/runtime.h"

namespace erecord::dotnet {

// A frame at one instruction.
struct Site {
    const NamedFrame* name = nullptr;
    FrameShape shape;
    OwnFrame::Kind kind = OwnFrame::Kind::kMethod;
};

// Empty for a stub. `instructions` are as for Port::shape_at.
std::optional<Site> site_at(const Port& port, const NamedPiece& piece, uint64_t pc,
                            std::string_view instructions);

// At a call, both ways to the return address must agree.
bool fits(const FrameShape& shape, uint64_t sp, std::optional<uint64_t> bp);

// Moves the cursor, or says why the walk ends.
std::optional<Ending> go_to_caller(const Port& port, const FrameShape& shape, CodeView& code,
                                   Cursor& cursor);

// Whether it is an ELF file's own code. A single-file program has assemblies after that.
bool is_native(const Mapping* mapping);

}  // namespace erecord::dotnet
