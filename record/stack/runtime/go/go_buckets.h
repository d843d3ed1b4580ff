#pragma once

#include "record/model/heap_prober.h"
#include "record/process/host.h"
#include "record/stack/unwind/row_source.h"

namespace erecord::go {

// What the runtime's own heap profile has in use now. It takes the file's symbol table.
EarlierHeap read_buckets(const ElfCode& file, uint64_t load_bias, const ProcessMemory& memory);

}  // namespace erecord::go
