#pragma once

#include <memory>

#include "record/stack/unwind/row_source.h"

namespace erecord::arm64 {

std::unique_ptr<RowSource> open_rows(const ElfCode& file);

}  // namespace erecord::arm64
