#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "bpf/core/multiplexing.h"
#include "record/source/live_source.h"
#include "record/source/perf/sample_stacks.h"
#include "record/source/perf/timers.h"
#include "record/system/own_rights.h"

namespace erecord {

// One counter or tracepoint of the perf backend. The kernel chooses its samples.
class PerfCounter {
public:
    // `events` are the counter's. What it refers to must outlive it.
    PerfCounter(const RecordedCounter& counter, const SamplingSettings& settings,
                std::unique_ptr<Timers> events, size_t online_cpus);

    Timers& events() { return *events_; }
    // Throws Error.
    void sample_on(const std::vector<int>& cpus, const TargetList& targets);
    // It takes one sample in `weight`.
    void drain(SampleStacks& stacks, uint32_t weight, EventSink& sink);
    void end_period();
    void stop();
    void add_totals(SourceTotals& totals) const;

private:
    void read();
    uint64_t events_of(const PerfSample& sample);
    void book_unsampled(EventSink& sink);
    void on_sample(const PerfSample& sample, int cpu, SampleStacks& stacks, uint32_t weight,
                   EventSink& sink);

    const RecordedCounter& counter_;
    uint64_t period_;
    std::unique_ptr<Timers> events_;
    size_t online_cpus_;
    multiplexing multiplexing_{};
    uint64_t scale_ = WHOLE_SCALE;
    uint64_t read_ns_ = 0;
    Timers::Reading reading_;
    // Of all samples in the buffers, before any scale.
    uint64_t sampled_events_ = 0;
    uint64_t unsampled_events_ = 0;
    // At its latest sample, by stream ID.
    std::unordered_map<uint64_t, uint64_t> counts_;
    uint64_t samples_ = 0;
    uint64_t lost_ = 0;
    uint64_t invisible_ = 0;
    bool is_in_pid_namespace_ = own_pid_namespace() != 0;
    bool was_throttled_ = false;
    bool has_stopped_ = false;
};

}  // namespace erecord
