#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace erecord {

struct MapSizes {
    uint64_t pids = 0;
    uint64_t counts = 0;
    uint64_t stacks = 0;
    uint64_t rules = 0;
    uint64_t ring = 0;  // bytes
};

using MapSizeOverrides = std::map<std::string, uint64_t>;

// Throws Error for a name or size that --map-size does not take.
void validate_map_sizes(const MapSizeOverrides& overrides);

// `rules` and `ring` are rounded up to a power of two.
MapSizes choose_map_sizes(size_t cpus, uint32_t frequency_hz, size_t processes,
                          const MapSizeOverrides& overrides);

}  // namespace erecord
