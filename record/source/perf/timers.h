#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "record/model/process_facts.h"
#include "record/model/stack_copy.h"
#include "record/source/perf/doubled_timers.h"
#include "record/source/perf/locked_memory.h"
#include "record/source/perf/perf_sample.h"
#include "record/source/perf/sample_buffers.h"
#include "record/source/sampling_settings.h"
#include "record/source/tick_plan.h"
#include "record/system/poller.h"

namespace erecord {

// The perf backend's sampling timers, and the buffer that those of each CPU share. A command or -p
// may have two kinds, of which one runs at a time: timers on whole CPUs, and timers on threads,
// which new threads inherit. A counter's events take the place of timers in the same way.
class Timers {
public:
    enum class Kind { kOnCpus, kOnThreads };

    // `tids` are those of `threads_to_follow`. The references must outlive it. Throws Error.
    Timers(const SamplingSettings& settings, const Scope& scope, SampledRegisters registers,
           std::vector<int> tids, int any_cpu, LockedMemory& memory, Poller& poller,
           const Counter* counter = nullptr);

    // Before the first is opened.
    void include_idle_cpus() { attributes_.exclude_idle = 0; }
    // Gives each CPU a buffer, if it has none that works. `before_closing` hears of one that goes.
    // Throws Error.
    void open_on(const std::vector<int>& cpus, const std::function<void(int cpu)>& before_closing);
    // Every buffer.
    void close(const std::function<void(int cpu)>& before_closing);
    // Says whether any thread was new. Throws Error.
    bool follow(const std::vector<Sighting>& processes);
    // Makes timers on threads a choice under -p, if these processes have few enough threads.
    void offer_threads_of(const std::vector<Sighting>& processes);
    // Runs that kind, or else the only one that there is. New timers run from here on too.
    void run(Kind wanted);
    void stop();

    bool has_only_threads() const { return !has_cpu_timers_; }
    bool awaits_threads() const { return may_add_thread_timers_; }
    // Whether it may be the tick of a process that is no target.
    bool is_of_anyone(const PerfSample& tick, int cpu) const;
    bool tick_on_strangers() const { return kind_ == Kind::kOnCpus && has_strangers(); }
    // For other ticks: whether another timer covers the same time.
    bool is_double(const PerfSample& tick, int cpu);
    void forget_ended_threads() { doubled_.forget_ended_threads(); }

    // Of the running kind, added up.
    struct Reading {
        uint64_t count = 0;
        uint64_t enabled_ns = 0;
        uint64_t running_ns = 0;
        uint64_t lost = 0;
    };
    // Only of a counter.
    Reading read() const;
    Kind kind() const { return kind_; }
    // The ticks that found no room. The buffers tell of those only with their next record. Empty
    // before Linux 6.0.
    std::optional<uint64_t> read_lost_ticks() const;
    // How many samples the smallest buffer holds.
    size_t fewest_samples() const;
    // Whether a buffer with that much in it may have turned a sample away.
    bool leaves_no_room(size_t waiting_bytes) const;
    bool is_cramped() const { return is_cramped_; }
    bool sees_kernel() const { return !attributes_.exclude_kernel; }
    bool sees_idle_cpus() const { return !attributes_.exclude_idle; }
    const std::vector<int>& cpus() const { return cpus_; }
    const SampleBuffers& buffers() const { return buffers_; }
    const PerfSample::Layout& layout() const { return layout_; }
    // Empty where each CPU has two timers instead.
    const std::optional<FastTimer>& fast_timer() const { return fast_timer_; }

private:
    bool has_choice() const { return has_cpu_timers_ && has_thread_timers_; }
    bool has_strangers() const { return scope_.name || !scope_.pids.empty(); }
    unsigned long open_flags() const { return scope_.cgroup ? PERF_FLAG_PID_CGROUP : 0; }
    // What a timer on a whole CPU is opened on.
    int cpu_target() const { return scope_.cgroup ? scope_.cgroup.get() : kEveryTask; }
    perf_event_attr attributes_on_threads() const;
    size_t smallest_buffer_bytes() const;
    void choose_periods();
    void settle_attributes(int cpu);
    void ask_for_readings(int cpu);
    std::unique_ptr<PerfBuffer> open_buffer(int cpu, size_t bytes);
    void add_thread_timers(PerfBuffer& buffer, int cpu, const std::vector<int>& tids) const;
    std::span<const ecap::UniqueFd> events_of(const PerfBuffer& buffer, Kind kind) const;
    void control(Kind kind, unsigned long request) const;

    const SamplingSettings& settings_;
    const Scope& scope_;
    const Counter* counter_;
    LockedMemory& memory_;
    Poller& poller_;
    bool has_thread_timers_;
    // Each is then the first event of its buffer.
    bool has_cpu_timers_;
    bool may_add_thread_timers_;
    // The threads that were given timers.
    std::vector<int> tids_;
    Kind kind_;
    PerfSample::Layout layout_;
    perf_event_attr attributes_;
    std::optional<FastTimer> fast_timer_;
    uint64_t second_period_ns_ = 0;
    std::vector<int> cpus_;
    SampleBuffers buffers_;
    std::map<int, uint64_t> cpu_timer_ids_;
    uint64_t on_cpus_since_ns_ = 0;
    DoubledTimers doubled_;
    // The command's exec starts its timers.
    bool awaits_exec_;
    bool has_idle_timers_ = false;
    bool is_cramped_ = false;
};

// For each of `cpus` CPUs.
size_t wanted_sample_buffer_bytes(const SamplingSettings& settings, size_t cpus);
size_t wanted_counter_buffer_bytes(const SamplingSettings& settings, size_t cpus);

}  // namespace erecord
