#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "record/model/process_facts.h"
#include "record/system/name_pattern.h"

namespace erecord {

// Those of `known` that still run, those with a matching name, and all descendants of both. Never
// the recorder. `name` may be null. A descendant that was born by `since_ns` is left out, with its
// own.
std::vector<Sighting> find_families(const std::vector<Sighting>& known, const NamePattern* name,
                                    std::optional<uint64_t> since_ns = std::nullopt);

// How many running descendants they have, besides each other.
size_t count_descendants(const std::vector<Sighting>& processes);

}  // namespace erecord
