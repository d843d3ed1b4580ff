#include "record/source/bpf/waits/waits.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "bpf/event/waits/wait_wire.h"
#include "format/capture/capture_reader.h"
#include "record/model/event_source.h"
#include "record/source/bpf/bpf_object.h"
#include "record/source/bpf/kernel_features.h"
#include "record/source/bpf/libbpf_support.h"
#include "record/source/bpf/map_drainer.h"
#include "record/source/bpf/ring_records.h"
#include "record/source/bpf/skeleton.h"
#include "record/source/bpf/waits/existing_waits.h"
#include "record/source/kernel_bugs.h"
#include "record/source/live_source.h"

namespace erecord {

namespace {

BpfObject load_object(const BpfPrograms& programs, const MapSizes& sizes, bool switch_lacks_state) {
    BpfObject object =
        BpfObject::of_event(kWaitsMaker.type, *programs.object().obj, programs.config());
    bpf_map__set_max_entries(&object.map("waits_by_cpu"),
                             bpf_map__max_entries(&object.map("stats")));
    bpf_map__set_max_entries(&object.map("waiters"), sizes.waiters);
    if (const int error = bpf_map__set_initial_value(
            &object.map(".rodata.switch"), &switch_lacks_state, sizeof(switch_lacks_state))) {
        fail_to("set up", -error);
    }
    object.load();
    return object;
}

// The verifier refuses a program that reads an argument which the tracepoint does not have. Asking
// first would take another pass through the kernel's type information.
BpfObject load_fitting_object(const BpfPrograms& programs, const MapSizes& sizes) {
    if (kernel_features().is_old() || pretends_to_lack("prev_state")) {
        return load_object(programs, sizes, true);
    }
    try {
        return load_object(programs, sizes, false);
    } catch (const BpfUnavailable&) {
        return load_object(programs, sizes, true);
    }
}

class Waits final : public BpfEvent {
public:
    Waits(const BpfPrograms& programs, const MapSizes& sizes)
        : sizes_(sizes),
          config_(programs.config()),
          object_(load_fitting_object(programs, sizes)),
          waiters_(object_.map("waiters")) {
        set_stage(object_.get(), LAST_STAGE, object_.program("last_stage"));
        for (const char* program : {"on_wakeup", "on_waiter_free", "on_switch"}) {
            object_.attach(program);
        }
        sleepers_ = bpf_link__fd(&object_.attach("list_sleepers"));
        stats_ = SharedArray<wait_stats>(&object_.map("waits_by_cpu"));
        use_ = {"waiters", sizes.waiters, 0, memory_bytes(&waiters_)};
    }

    EventObject object() const override {
        return {object_.get(), object_.program("last_stage"), config_};
    }

    void sample_on(int cpu) override {
        std::atomic_ref(stats_.entries()[cpu].takes_waits).store(1);
    }

    void stop() override {
        for (wait_stats& cpu : stats_.entries()) {
            std::atomic_ref(cpu.takes_waits).store(0);
        }
    }

    void take_up_running(const std::function<bool(uint32_t pid)>& is_target, uint32_t period,
                         EventSink& sink) override {
        sleepers_bug_ = find_kernel_bug(KernelPath::kListingSleepers);
        missed_waiters_ = !sleepers_bug_ && !open_existing_waits(sleepers_, bpf_map__fd(&waiters_),
                                                                 period, is_target, sink);
    }

    void on_record(const sample_header& header, EventSink& sink) override {
        if (header.type != RECORD_OWN) {
            return pass_on_record(header, sink);
        }
        pass_on(*reinterpret_cast<const struct wait*>(&header + 1), header.time_ns, header.period,
                sink);
    }

    // The only way to see a wait that lasts longer than the recording.
    void end_period(uint32_t period, uint64_t end_ns, EventSink& sink) override {
        const auto waiters = drainer_.read<__u32, waiter>(bpf_map__fd(&waiters_), false);
        use_.peak = std::max<uint64_t>(use_.peak, waiters.size());
        for (const auto& [key, thread] : waiters) {
            const struct wait& wait = thread.wait;
            // How a sampled wait counts is not settled until it has ended or become long.
            const bool is_settled = (wait.weight == 1 && !wait.key.lacks_stack) ||
                                    wait.since_ns + LONG_WAIT_NS <= end_ns;
            if (wait.weight != 0 && is_settled && wait.period <= period &&
                wait.seal == seal_of(&wait)) {
                pass_on(wait, end_ns, period, sink);
            }
        }
        // A wait that ends as the period does is in neither its counts nor its open waits, so each
        // is kept for one period more.
        std::erase_if(passed_on_,
                      [period](const auto& entry) { return entry.second.period < period; });
    }

    void add_totals(SourceTotals& totals) const override {
        totals.maps.push_back(use_);
        std::vector<std::string>& warnings = totals.warnings;
        if (sleepers_bug_) {
            warnings.push_back(
                fmt::format("{}, so waits that began before the recording are left out; {}",
                            sleepers_bug_->description, sleepers_bug_->cure));
        }
        if (stats_.sum(&wait_stats::waits_passed_over) != 0) {
            warnings.emplace_back(
                "threads left the CPU too often to take every stack, so their waits are sampled "
                "and the off-CPU times scaled");
        }
        if (stats_.sum(&wait_stats::lost_waits) != 0) {
            warnings.push_back(fmt::format("a full ring lost some waits; use --map-size ring={}M",
                                           std::max<uint64_t>(sizes_.ring >> 18, 4)));
        }
        if (missed_waiters_ || stats_.sum(&wait_stats::lost_waiters) != 0) {
            warnings.push_back(fmt::format(
                "some threads' waits are missing, as the waiters map is full; use --map-size "
                "waiters={} or more",
                std::max<uint64_t>(4 * sizes_.waiters, 4096)));
        }
    }

private:
    struct Part {
        count so_far{};
        uint32_t period = 0;
    };

    // The part of a wait up to `end_ns` that was not passed on before.
    void pass_on(const struct wait& wait, uint64_t end_ns, uint32_t period, EventSink& sink) {
        count part = measure_wait(&wait, end_ns);
        const count before =
            std::exchange(passed_on_[{wait.key.tid, wait.since_ns}], {part, period}).so_far;
        part.samples -= std::min(part.samples, before.samples);
        for (const int value : {WAIT_BLOCKED_NS, WAIT_RUNNABLE_NS}) {
            part.values[value] -= std::min(part.values[value], before.values[value]);
        }
        sink.on_count(to_count(wait.key, part));
    }

    MapSizes sizes_;
    const settings& config_;
    BpfObject object_;
    bpf_map& waiters_;
    int sleepers_ = -1;
    SharedArray<wait_stats> stats_;
    MapDrainer drainer_;
    ecap::RecorderCost::Map use_;
    // By thread and start.
    std::map<std::pair<uint32_t, uint64_t>, Part> passed_on_;
    std::optional<KernelBug> sleepers_bug_;
    bool missed_waiters_ = false;
};

}  // namespace

std::unique_ptr<BpfEvent> make_waits(const BpfPrograms& programs, const MapSizes& sizes,
                                     const SamplingSettings& /*sampling*/) {
    return std::make_unique<Waits>(programs, sizes);
}

}  // namespace erecord
