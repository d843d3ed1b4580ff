#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/base/unique_fd.h"
#include "format/capture/capture_reader.h"
#include "record/model/event_source.h"
#include "record/model/kernel_symbol.h"
#include "record/model/kernel_walker.h"
#include "record/source/bpf/bpf_event.h"
#include "record/source/bpf/bpf_programs.h"
#include "record/source/bpf/bpf_walker.h"
#include "record/source/bpf/map_drainer.h"
#include "record/source/bpf/map_sizes.h"
#include "record/source/bpf/ring_reader.h"
#include "record/source/kallsyms.h"
#include "record/source/live_source.h"
#include "record/source/perf/process_events.h"
#include "record/source/sampling_settings.h"
#include "record/system/poller.h"

namespace erecord {

// Per-CPU timers that run our BPF programs, and the programs of other events.
class BpfSource final : public LiveSource {
public:
    // `events` and `poller` must outlive it. Throws Error.
    BpfSource(const SamplingSettings& sampling, const Scope& scope,
              const BpfEventsMaker& make_events, size_t cpu_count, const ProcessEvents& events,
              Poller& poller);

    void sample_on(const std::vector<int>& cpus) override;
    bool follow(const std::vector<Sighting>& processes) override;
    void follow_new_cgroup() override;
    void set_weight(uint32_t weight) override;
    void stop() override;
    void drain(EventSink& sink) override;
    void end_period(EventSink& sink, bool ends_segment) override;
    uint64_t next_look_ns(uint64_t now_ns) const override;
    SourceTotals totals() const override;
    std::optional<KernelSymbol> kernel_symbol(uint64_t address) override;

    // What only BPF can do.

    bool is_half_full() const override { return ring_->is_half_full(); }
    KernelWalker& walker() override { return walker_; }
    // Loads an interpreter's walker before any process needs it. Throws Error.
    void load_walker(std::string_view interpreter) { walker_.stages().load(interpreter); }
    // Once sampling has begun, takes up the events that were going on already.
    void take_up_running(const std::function<bool(uint32_t pid)>& is_target, EventSink& sink);
    // Has the next exec that may be a target's wake the recorder, if `wanted`: any, or only a
    // notable one.
    void wake_on_exec(exec_interest wanted);
    // How many have been of a program that had not run lately, or that has a runtime.
    uint64_t notable_execs() const;

private:
    template <typename Field>
    uint64_t sum(Field field) const;
    void add_targets(const Scope& scope);
    // False for one that is there already.
    bool add_target(uint32_t pid, const target& state, size_t wanted);
    void set_weight_on(int cpu);
    void start_tick(int cpu, uint64_t period_ns);
    void pass_on(const sample_header& header, EventSink& sink);
    void consume(EventSink& sink);
    void wait_for_running_programs() const;
    void drain_counts(EventSink& sink);
    std::string larger_ring() const;

    const ProcessEvents& events_;
    // The scope's descriptor, or -1.
    int cgroup_;
    bool has_timer_;
    uint64_t period_ns_;
    // Of each CPU's timers, in the order of `ticks_`.
    std::array<uint64_t, 2> periods_ns_;
    MapSizes sizes_;
    BpfPrograms programs_;
    std::shared_ptr<const EventCatalog> types_;
    std::vector<std::unique_ptr<BpfEvent>> other_events_;
    std::map<size_t, BpfEvent*> events_by_series_;
    // Of every event.
    std::vector<SharedArray<cpu_stats>> stats_;
    BpfWalker walker_;
    std::optional<RingReader> ring_;
    std::multimap<int, ecap::UniqueFd> ticks_;
    MapDrainer drainer_;
    // Where no program can name an address.
    std::optional<Kallsyms> kallsyms_;
    std::vector<ecap::RecorderCost::Map> map_use_;

    uint32_t weight_ = 1;
    uint32_t period_ = 0;
    uint32_t generation_ = 0;
    std::vector<std::vector<std::byte>> next_period_;

    uint64_t drained_ = 0;
    uint64_t counts_peak_ = 0;
    uint64_t lost_bytes_ = 0;
    uint64_t worst_overflow_bytes_ = 0;
};

}  // namespace erecord
