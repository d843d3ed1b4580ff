#pragma once

#include <vector>

#include "record/model/heap_prober.h"
#include "record/stack/unwind/row_source.h"

namespace erecord {

// All of these have link-time addresses in the place of file offsets.

// One, where the file is the preloaded sampler.
std::vector<Probe> find_sampler_probes(const ElfCode& file);

// Empty where the file has no allocator. Only in a program is one found that it does not export.
std::vector<Probe> find_allocator_probes(const ElfCode& file, bool is_program);

}  // namespace erecord
