#pragma once

#include <cstdint>

#include "record/stack/unwind/row_source.h"
#include "record/stack/unwind/rule.h"

namespace erecord::arm64 {

// Unwind data tells where exceptions, longjmp and setcontext are going, and not where they came
// from. This corrects the row that holds the instruction `at`. False for any other code.
bool correct_for_jumps(Row& row, uint64_t at, const SegmentBytes& code);

}  // namespace erecord::arm64
