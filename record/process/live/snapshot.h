#pragma once

#include <cstdint>

#include "record/process/host.h"

namespace erecord {

Snapshot read_snapshot(uint32_t pid);

// As Host::find_mappings.
std::vector<uint64_t> find_named_mappings(uint32_t pid, std::string_view word);

}  // namespace erecord
