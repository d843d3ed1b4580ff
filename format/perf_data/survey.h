#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "format/perf_data/description.h"
#include "format/perf_data/record_stream.h"

namespace ecap::perf {

// What `perf record --off-cpu` stamps its sums with, so that they come last.
inline constexpr uint64_t kEndOfTime = uint64_t{1} << 63;

// Whether it is a sample, or says something of processes or code.
bool bears_on_samples(const Record& record);

// What a first reading of all records finds, which the second needs from its start.
struct Survey {
    // So many of the records that bear on samples, one after the other.
    struct Block {
        // No record of this block or a later one is earlier.
        uint64_t floor_ns = UINT64_MAX;
        uint32_t records = 0;
    };
    struct Part {
        Extent extent;
        std::vector<Block> blocks;
    };
    struct EventTally {
        uint64_t samples = 0;
        uint64_t lost = 0;
    };

    // It completes the description of a file in pipe mode.
    Survey(Description& file, const std::vector<Extent>& extents);

    std::vector<Part> parts;
    // By Description::events.
    std::vector<EventTally> events;
    // Both are 0 in a file without times.
    uint64_t first_ns = 0;
    uint64_t last_ns = 0;
    // The same for the same recording.
    uint64_t fingerprint = 0;

    // Where reading had to stop, and why.
    std::string damage;
    uint64_t unreadable_samples = 0;
    uint64_t throttles = 0;
    bool has_hardware_trace = false;
    // Those that named different files, at different times or in different containers.
    std::set<std::string, std::less<>> reused_paths;
};

}  // namespace ecap::perf
