#pragma once

#include <cstddef>
#include <cstdint>

#include "record/source/sampling_settings.h"

namespace erecord {

struct MapSizes {
    uint64_t pids = 0;
    uint64_t counts = 0;
    uint64_t stacks = 0;
    uint64_t rules = 0;
    uint64_t ring = 0;  // bytes
    uint64_t sums = 0;
    uint64_t waiters = 0;
    uint64_t blocks = 0;
};

// Throws Error for a name or size that --map-size does not take.
void validate_map_sizes(const MapSizeOverrides& overrides);

// `tasks` counts the machine's threads. `rules` and `ring` are rounded up to a power of two.
MapSizes choose_map_sizes(const SamplingSettings& sampling, size_t cpus, size_t tasks);

}  // namespace erecord
