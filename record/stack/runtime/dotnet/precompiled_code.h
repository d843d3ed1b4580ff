#pragma once

#include <cstdint>
#include <optional>

#include "record/stack/runtime/dotnet/code_piece.h"
#include "record/stack/runtime/dotnet/code_ranges.h"

namespace erecord::dotnet {

// In a ReadyToRun image.
std::optional<CodePiece> find_precompiled(const Target& target, const CodeRange& range,
                                          uint64_t pc);

}  // namespace erecord::dotnet
