#pragma once

#include <cstdint>
#include <span>

#include "bpf/core/walker_host.h"
#include "record/source/perf/block_cache.h"
#include "record/source/perf/perf_sample.h"
#include "record/source/perf/preempted_thread.h"
#include "record/source/perf/walk_plans.h"
#include "record/system/untouched_memory.h"

namespace erecord {

// What the walkers of all CPUs share. Throws bad_alloc.
struct WalkerTables {
    explicit WalkerTables(uint32_t max_depth);

    settings config;
    UntouchedMemory lasting;
};

// Runs the walkers of bpf/runtime outside the kernel, for one CPU. Only its constructor allocates.
class LentWalker {
public:
    // It must outlive this.
    explicit LentWalker(WalkerTables& tables);

    // The header is followed by its words, and lasts until the next call. Null where the walk took
    // too long.
    const sample_header* walk(const WalkPlans::Plan& plan, const PerfSample& tick,
                              const PreemptedThread& thread);
    // Of the last walk.
    const second_stack& found() const { return room_.scratch.second_stack; }
    // What lies past the gap that it found, which a sample's copy never gets across. It may be
    // empty.
    std::span<const uint64_t> copy_root_of_stack(const PerfSample& tick,
                                                 const PreemptedThread& thread);
    // Lets later walks build on the last one.
    void keep_findings();

private:
    struct Room {
        walker_host host;
        BlockCache blocks;
        uint64_t stack_root[4096];
        // Its words follow.
        sample scratch;
    };

    static __u64 read(void* self, void* to, __u64 bytes, __u64 address);

    UntouchedMemory memory_;
    Room& room_;
    const PreemptedThread* thread_ = nullptr;
    uint64_t deadline_ns_ = 0;
};

}  // namespace erecord
