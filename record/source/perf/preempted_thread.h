#pragma once

#include <cstdint>
#include <optional>

#include "format/base/unique_fd.h"
#include "record/source/perf/perf_sample.h"

namespace erecord {

// A thread's schedstat. All zero where it cannot be read.
struct Schedule {
    static Schedule read(const ecap::UniqueFd& file);

    uint64_t running_ns = 0;
    uint64_t queued_ns = 0;
    // How often it has been given a CPU.
    uint64_t turns = 0;
};

// A thread whose CPU the caller has taken: its memory, and the evidence that it stands still.
// Nothing here allocates or touches the recorder's globals, as it runs beside the main thread.
class PreemptedThread {
public:
    struct Status {
        // The last that it ran on, or the next.
        int cpu = -1;
        bool is_real_time = false;
        // It was forked, and has run no other program since.
        bool was_forked = false;
        uint64_t main_stack_end = 0;
    };

    // Turns to the sample's thread. False where its memory or its run time cannot be read.
    bool turn_to(const PerfSample& sample);

    // Gives as many bytes as can be read, from the start.
    uint64_t read(void* to, uint64_t bytes, uint64_t address) const;
    // Whether the leaf end of its stack is what the sample copied.
    bool has_stack_of(const PerfSample& sample) const;
    // 0 where its C library does not give it away.
    uint64_t thread_pointer() const { return thread_pointer_; }
    // Of its process, when it was first turned to.
    const Status& leader() const { return leader_; }

    // Its status, if it has not run since `turn_to`. The caller must be running on `cpu`.
    std::optional<Status> confirm_standstill(int cpu) const;

private:
    struct MuslSearch {
        uint32_t pid = 0;
        uint32_t turns_to_skip = 0;
        uint64_t first = 0;
    };

    bool open(uint32_t pid, uint32_t tid);
    uint64_t find_glibc_thread() const;
    uint64_t search_musl(uint32_t pid);

    uint32_t tid_ = 0;
    ecap::UniqueFd memory_;
    ecap::UniqueFd status_;
    ecap::UniqueFd schedule_;
    Status leader_;
    uint64_t thread_pointer_ = 0;
    MuslSearch musl_;
    uint64_t run_time_ns_ = 0;
};

}  // namespace erecord
