#pragma once

#include <array>
#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/base/unique_fd.h"
#include "record/model/raw_event.h"
#include "record/source/perf/sample_buffers.h"
#include "record/source/perf/tick_reader.h"
#include "record/system/poller.h"

namespace erecord {

// The perf backend's second stacks. It has a TickReader for each CPU while a process needs that, so
// no other recording pays for them.
class TickReaders {
public:
    // What it refers to must outlive it.
    TickReaders(const SampleBuffers& buffers, const PerfSample::Layout& layout,
                const std::optional<FastTimer>& timer, const std::atomic<uint32_t>& weight,
                uint32_t max_depth, Poller& poller);

    SourceWalker& walker() { return plans_; }
    // After buffers or events have been added, and now and then.
    void catch_up();
    // A buffer with a reader no longer wakes the main thread. It would at each tick, and that
    // thread would get in the reader's way.
    bool has_any() const { return !readers_.empty(); }
    // Before that CPU's buffer goes.
    void stop(int cpu) { readers_.erase(cpu); }

    // For a CPU's ticks in their order. Empty for a process without a second stack. It lasts until
    // the next call. Where the reader never saw the tick, `count` is that of `thinner`.
    std::optional<TickWalk> take(int cpu, const PerfSample& tick, TickThinner& thinner);
    // Both last until the next call.
    void add_to(RawStack& stack, StackCopy& copy, const TickWalk& walk);
    void add_warnings(std::vector<std::string>& warnings) const;

private:
    void start_readers();
    void stop_readers();
    bool is_often(Miss miss) const;

    const SampleBuffers& buffers_;
    const PerfSample::Layout& layout_;
    const std::optional<FastTimer>& timer_;
    const std::atomic<uint32_t>& weight_;
    uint32_t max_depth_;
    Poller& poller_;
    WalkPlans plans_;
    uint64_t needed_ns_ = 0;
    std::string failure_;
    bool are_real_time_ = true;
    std::array<uint64_t, kMissKinds> ticks_by_miss_{};
    std::vector<std::byte> joined_stack_;
    std::optional<WalkerTables> tables_;
    ecap::UniqueFd doorbell_;
    // Last, so that they end first.
    std::map<int, TickReader> readers_;
};

}  // namespace erecord
