#pragma once

#include "record/stack/runtime/runtime.h"

namespace erecord::go {

// Go samples its heap if the program links the memory profiler. `version` is empty before 1.18.
CollectedHeap find_sampled_heap(const ElfCode& file, const std::string& version);

}  // namespace erecord::go
