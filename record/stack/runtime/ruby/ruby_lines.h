#pragma once

#include <string_view>

#include "record/stack/runtime/code_lines.h"

namespace erecord {

// Positions count words. `index` is a bit for each word, set where the next entry begins. Any bytes
// make a valid table.
CodeLines read_ruby_lines(std::string_view entries, std::string_view index, uint32_t words);

}  // namespace erecord
