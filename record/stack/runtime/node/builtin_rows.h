#pragma once

#include <memory>

#include "record/stack/unwind/row_source.h"

namespace erecord::node {

// Keeps the analysis of machine code away from V8's builtins, which have conventions of their own.
std::unique_ptr<RowSource> spare_builtins(const ElfCode& file, std::unique_ptr<RowSource> rows);

}  // namespace erecord::node
