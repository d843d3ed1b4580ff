#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <string>

#include "record/source/perf/lent_walker.h"
#include "record/source/perf/perf_events.h"
#include "record/source/perf/perf_sample.h"
#include "record/source/perf/preempted_thread.h"
#include "record/source/perf/tick_thinner.h"
#include "record/source/perf/walk_plans.h"
#include "record/source/perf/walk_queue.h"

namespace erecord {

// An interpreter's frames lie in the heap, of which a perf event copies nothing, and a later
// reading would show other calls. So each tick wakes a thread of ours on the same CPU, which
// preempts the target and walks its frames. The walk counts only if the target stood still.
class TickReader {
public:
    // What all readers share. It must outlive them.
    struct Shared {
        const WalkPlans& plans;
        WalkerTables& tables;
        const PerfSample::Layout& layout;
        const std::atomic<uint32_t>& weight;
        // An eventfd that wakes the main thread.
        int doorbell;
    };

    // `buffer` must outlive it. Throws Error or bad_alloc.
    TickReader(const Shared& shared, int cpu, const PerfBuffer& buffer, const TickThinner& thinner);
    TickReader(const TickReader&) = delete;
    TickReader& operator=(const TickReader&) = delete;
    ~TickReader();

    // Has the buffer's timers wake it, as far as they do not yet.
    void listen();
    // As WalkQueue::take.
    const TickWalk* take(uint64_t time_ns) { return queue_.take(time_ns); }
    bool is_real_time() const;

private:
    // What only the reader's thread may touch, as its descriptors are its own.
    struct Watch {
        ecap::UniqueFd own_schedule;
        PreemptedThread target;
        // From just before it last went to sleep.
        Schedule before;
        uint64_t asleep_ns = 0;
    };

    void run();
    void move_to_cpu() const;
    void on_tick(const PerfSample& tick, Watch& watch);
    Miss walk(const WalkPlans::Plan& plan, const PerfSample& tick, Watch& watch, TickWalk& result);

    Shared shared_;
    int cpu_;
    const PerfBuffer& buffer_;
    WalkQueue queue_;
    size_t events_listened_to_ = 0;
    pthread_t thread_{};
    std::atomic<pid_t> tid_ = 0;
    std::atomic<bool> is_ending_ = false;

    // Only the reader's thread uses these.
    TickThinner thinner_;
    LentWalker walker_;
    std::string unwrapped_;
    // When the time that walks have taken is made up for.
    uint64_t rested_ns_ = 0;
};

}  // namespace erecord
