#pragma once

#include <memory>

#include "record/stack/unwind/row_source.h"

namespace erecord::node {

// V8's builtins have no unwind data, and a rule that is read from their instructions would lead
// past the functions that run in their frames. So this drops such rules in the file's `.text`.
std::unique_ptr<RowSource> keep_stated_rows(const ElfCode& file, std::unique_ptr<RowSource> rows);

}  // namespace erecord::node
