#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "record/stack/runtime/dotnet/code_piece.h"
#include "record/stack/runtime/dotnet/code_ranges.h"

// The JIT's heaps.
namespace erecord::dotnet {

std::optional<CodePiece> find_jitted(const Target& target, const CodeRange& range, uint64_t pc);

// Where the heap's methods and stubs start.
std::vector<uint64_t> list_entries(const Target& target, const CodeRange& range);
// `pc` is in the one that starts at `entry`, if it is in any.
std::optional<CodePiece> read_jitted(const Target& target, const CodeRange& range, uint64_t entry,
                                     uint64_t pc);

}  // namespace erecord::dotnet
