// From 3.13 on, _PyRuntime opens with a table of the build's own offsets, for debuggers.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "record/stack/runtime/python/python_layout.h"

namespace erecord {

// Fills in the fields of an interpreter, and returns where _PyRuntime has the list of those.
// Empty where `runtime` does not open with the table.
std::optional<uint64_t> read_interpreter_offsets(std::string_view runtime, python_layout& layout);

// Whether the table, in its form of 3.15, says the same as `layout` wherever both have a field.
bool agrees_with_debug_offsets(std::string_view runtime, const python_layout& layout);

}  // namespace erecord
