#pragma once

#include <memory>

#include "record/stack/unwind/row_source.h"

namespace erecord::dotnet {

// As Port::mend_rows.
std::unique_ptr<RowSource> mend_rows(std::unique_ptr<RowSource> rows);

}  // namespace erecord::dotnet
