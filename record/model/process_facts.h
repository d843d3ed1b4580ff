#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace erecord {

struct Cgroup {
    std::string path;
    std::string container_id;
};

// From /proc/PID/stat.
struct ProcessStatus {
    // Both as that /proc numbers them.
    uint32_t pid = 0;
    uint32_t parent_pid = 0;
    int live_threads = 0;
    // Since the machine booted, rounded down to a clock tick.
    uint64_t start_ns = 0;
    // The same on the clock of events, which leaves out the time that the machine slept.
    int64_t born_ns = 0;
    bool is_kernel_thread = false;
    bool is_first_thread_gone = false;
    uint64_t resident_bytes = 0;
    std::string name;

    // False for one that has taken over the pid since then.
    bool started_by(uint64_t time_ns) const { return std::cmp_less_equal(born_ns, time_ns); }
};

// A process, known by a pid and a time at which that was its own.
struct Sighting {
    uint32_t pid = 0;
    uint64_t time_ns = 0;
};

}  // namespace erecord
