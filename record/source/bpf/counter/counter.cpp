#include "record/source/bpf/counter/counter.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <sys/ioctl.h>

#include <atomic>
#include <map>
#include <set>

#include "bpf/event/counter/counter_wire.h"
#include "record/source/bpf/libbpf_support.h"
#include "record/source/bpf/ring_records.h"
#include "record/source/bpf/skeleton.h"
#include "record/source/perf/counter_events.h"
#include "record/source/perf/perf_events.h"

namespace erecord {
namespace {

settings settings_for(const RecordedCounter& counter, settings config) {
    config.event = series_of(*counter.type);
    config.runs_in_nmi = counter.is_of_cpu();
    return config;
}

class CounterEvent final : public BpfEvent {
public:
    CounterEvent(const RecordedCounter& counter, const BpfPrograms& programs, const MapSizes& sizes,
                 const SamplingSettings& sampling, const ProcessEvents& events)
        : counter_(counter),
          sizes_(sizes),
          process_events_(events),
          config_(settings_for(counter, programs.config())),
          // The program does the sampling of all but the hardware's.
          attributes_(counter_event(counter, counter.is_of_cpu() ? sampling.counter_period : 1,
                                    sampling.frequency_hz)),
          object_(BpfObject::of_event("counter", *programs.object().obj, config_)) {
        const counter_kind kind = is_tracepoint()       ? COUNTER_TRACEPOINT
                                  : counter.is_of_cpu() ? COUNTER_HARDWARE
                                                        : COUNTER_SOFTWARE;
        object_.set_constants(".rodata.counter", counter_settings{sampling.counter_period,
                                                                  sampling.frequency_hz, kind});
        bpf_map__set_max_entries(&object_.map("counts_by_cpu"),
                                 bpf_map__max_entries(&object_.map("stats")));
        for (const char* name : {"on_event", "last_stage"}) {
            bpf_program__set_type(&object_.program(name), is_tracepoint()
                                                              ? BPF_PROG_TYPE_TRACEPOINT
                                                              : BPF_PROG_TYPE_PERF_EVENT);
        }
        object_.load();
        set_stage(object_.get(), LAST_STAGE, object_.program("last_stage"));
        stats_ = SharedArray<counter_stats>(&object_.map("counts_by_cpu"));
        if (is_tracepoint()) {
            // The program then runs for every task and CPU, though this event never counts.
            attach(events_[kEveryTask] = open_perf_event(attributes_, 0, -1));
        }
    }

    std::vector<EventObject> objects() const override {
        return {{object_.get(), object_.program("last_stage"), config_}};
    }

    void sample_on(int cpu) override {
        std::atomic_ref(stats_.entries()[cpu].is_on).store(1);
        if (is_tracepoint()) {
            return;
        }
        // That of a CPU which has been offline is dead.
        events_.erase(cpu);
        ecap::UniqueFd event = open_perf_event(attributes_, kEveryTask, cpu);
        if (!event) {
            missed_cpus_.insert(cpu);
            return;
        }
        if (const PerfBuffer* buffer = process_events_.buffer_of(cpu)) {
            buffer->redirect(event.get());
        }
        attach(event);
        ::ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0);
        events_[cpu] = std::move(event);
    }

    void stop() override {
        for (counter_stats& cpu : stats_.entries()) {
            std::atomic_ref(cpu.is_on).store(0);
        }
    }

    void on_record(const sample_header& header, EventSink& sink) override {
        pass_on_record(header, *counter_.type, sink);
    }

    void end_period(uint32_t, uint64_t, bool, EventSink&) override {}

    void add_totals(SourceTotals& totals) const override {
        const auto add_loss = [&](const char* reason, __u64 counter_stats::*field,
                                  std::string cure) {
            if (const uint64_t lost = stats_.sum(field)) {
                totals.notes.push_back({counter_.name, reason, lost, std::move(cure)});
            }
        };
        add_loss("ring_full", &counter_stats::lost_to_ring,
                 fmt::format("a lower -F, a larger -c, or --map-size ring={}M",
                             std::max<uint64_t>(sizes_.ring >> 18, 4)));
        add_loss("nested", &counter_stats::lost_to_nesting, "--backend perf");
        add_loss("pids_full", &counter_stats::lost_to_pids,
                 fmt::format("--map-size pids={}", 4 * sizes_.pids));
        add_loss("other_pid_namespace", &counter_stats::lost_to_namespace,
                 "run erecord in the host's pid namespace");
        if (stats_.sum([](counter_stats& cpu) -> __u64& { return cpu.multiplexing.was_scaled; }) !=
            0) {
            totals.notes.push_back(remark_on_multiplexing(counter_));
        }
        if (const uint64_t skipped = skipped_by_kernel()) {
            totals.notes.push_back(
                {counter_.name, "skipped", 0,
                 fmt::format("the kernel skipped {} events of {}, which came while a BPF program "
                             "ran on their CPU; --backend perf counts them",
                             skipped, counter_.name)});
        }
        if (!missed_cpus_.empty()) {
            totals.notes.push_back(remark_on_missed_cpus(counter_, missed_cpus_.size()));
        }
    }

private:
    bool is_tracepoint() const { return counter_.kind == Counter::Kind::kTracepoint; }

    // It counts that for tracepoints alone, and since Linux 6.7.
    uint64_t skipped_by_kernel() const {
        bpf_prog_info info{};
        __u32 size = sizeof(info);
        bpf_obj_get_info_by_fd(bpf_program__fd(&object_.program("on_event")), &info, &size);
        return info.recursion_misses;
    }

    void attach(const ecap::UniqueFd& event) const {
        if (::ioctl(event.get(), PERF_EVENT_IOC_SET_BPF,
                    bpf_program__fd(&object_.program("on_event"))) != 0) {
            throw ecap::system_error("cannot start sampling " + counter_.name, errno,
                                     "--backend perf may");
        }
    }

    const RecordedCounter& counter_;
    MapSizes sizes_;
    const ProcessEvents& process_events_;
    settings config_;
    perf_event_attr attributes_;
    BpfObject object_;
    SharedArray<counter_stats> stats_;
    // By CPU.
    std::map<int, ecap::UniqueFd> events_;
    std::set<int> missed_cpus_;
};

}  // namespace

std::unique_ptr<BpfEvent> make_counter(const RecordedCounter& counter, const BpfPrograms& programs,
                                       const MapSizes& sizes, const SamplingSettings& sampling,
                                       const ProcessEvents& events) {
    return std::make_unique<CounterEvent>(counter, programs, sizes, sampling, events);
}

}  // namespace erecord
