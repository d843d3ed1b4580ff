#include "record/source/bpf/waits/waits.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <optional>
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
#include "record/source/bpf/waits/late_stacks.h"
#include "record/source/bpf/waits/wait_rows.h"
#include "record/source/kernel_bugs.h"
#include "record/source/live_source.h"

namespace erecord {

namespace {

constexpr const EventType& kWakeups = event_type("wakeups");
constexpr const char* kWakersHook = "sched_waking";

settings settings_for(const EventType& type, settings config) {
    config.event = series_of(type);
    config.wants_locks = &type != &kWakeups;
    return config;
}

// That for wakers has the one for waits as its parent, and so shares its maps.
BpfObject load_object(const bpf_object& parent, const settings& config, const MapSizes& sizes,
                      const wait_settings& wanted) {
    BpfObject object = BpfObject::of_event(kWaitsMaker.type.name, parent, config);
    object.set_constants(".rodata.waits", wanted);
    for (bpf_program* each = nullptr; (each = bpf_object__next_program(&object.get(), each));) {
        const std::string_view name = bpf_program__name(each);
        bpf_program__set_autoload(
            each, name == "last_stage" || (name == "on_waking") == wanted.takes_wakers);
    }
    if (wanted.takes_wakers) {
        set_hook(object.program("last_stage"), kWakersHook);
    } else {
        bpf_map__set_max_entries(&object.map("waits_by_cpu"),
                                 bpf_map__max_entries(&object.map("stats")));
        bpf_map__set_max_entries(&object.map("waiters"), sizes.waiters);
        bpf_map__set_max_entries(&object.map("sums_even"), sizes.sums);
        bpf_map__set_max_entries(&object.map("sums_odd"), sizes.sums);
    }
    object.load();
    set_stage(object.get(), LAST_STAGE, object.program("last_stage"));
    return object;
}

// The verifier refuses a program that reads an argument which the tracepoint does not have. Asking
// first would take another pass through the kernel's type information.
BpfObject load_fitting_object(const bpf_object& parent, const settings& config,
                              const MapSizes& sizes) {
    if (!kernel_features().is_old() && !pretends_to_lack("prev_state")) {
        try {
            return load_object(parent, config, sizes, {});
        } catch (const BpfUnavailable&) {
            return load_object(parent, config, sizes, {.switch_lacks_state = true});
        }
    }
    return load_object(parent, config, sizes, {.switch_lacks_state = true});
}

class Waits final : public BpfEvent {
public:
    Waits(const BpfPrograms& programs, const MapSizes& sizes, uint64_t waker_threshold_ns)
        : sizes_(sizes),
          config_(settings_for(kWaitsMaker.type, programs.config())),
          wakers_config_(settings_for(kWakeups, programs.config())),
          object_(load_fitting_object(*programs.object().obj, config_, sizes)),
          waiters_(object_.map("waiters")) {
        if (waker_threshold_ns != 0) {
            wakers_.emplace(
                load_object(object_.get(), wakers_config_, sizes, {waker_threshold_ns, true}));
            wakers_->attach("on_waking");
        }
        for (const char* program : {"on_wakeup", "on_waiter_free", "on_switch"}) {
            object_.attach(program);
        }
        sleepers_ = bpf_link__fd(&object_.attach("list_sleepers"));
        stats_ = SharedArray<wait_stats>(&object_.map("waits_by_cpu"));
        use_ = {"waiters", sizes.waiters, 0, memory_bytes(&waiters_)};
        sums_use_ = {"sums", sizes.sums, 0, 2 * memory_bytes(&object_.map("sums_even"))};
    }

    std::vector<EventObject> objects() const override {
        std::vector<EventObject> all{{object_.get(), object_.program("last_stage"), config_}};
        if (wakers_) {
            all.push_back(
                {wakers_->get(), wakers_->program("last_stage"), wakers_config_, kWakersHook});
        }
        return all;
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
        if (!sleepers_bug_) {
            late_.emplace(sleepers_, bpf_map__fd(&waiters_));
        }
    }

    void on_record(const sample_header& header, EventSink& sink) override {
        if (header.type != RECORD_OWN) {
            return pass_on_record(header, kEventTypes[header.event], sink);
        }
        struct wait wait = *reinterpret_cast<const struct wait*>(&header + 1);
        const wait_sum whole = pass_on(wait, header.time_ns, header.period, sink);
        pass_on_whole(wait.key, whole, true, sink);
    }

    void after_drain(EventSink& sink) override {
        if (late_) {
            late_->look(stats_.sum(&wait_stats::waits_passed_over), sink);
        }
    }

    uint64_t next_look_ns() const override { return late_ ? late_->next_look_ns() : kForever; }

    void end_period(uint32_t period, uint64_t end_ns, bool ends_segment, EventSink& sink) override {
        drain_sums(period, sink);
        // The only way to see a wait that lasts longer than the recording.
        const auto waiters = drainer_.read<__u32, waiter>(bpf_map__fd(&waiters_), false);
        use_.peak = std::max<uint64_t>(use_.peak, waiters.size());
        for (const auto& [key, thread] : waiters) {
            struct wait wait = thread.wait;
            // How a sampled wait counts is not settled until it has ended or become long.
            const bool is_settled = (wait.weight == 1 && !wait.key.thread.lacks_stack) ||
                                    wait.since_ns + LONG_WAIT_NS <= end_ns;
            if (wait.weight != 0 && is_settled && wait.period <= period &&
                wait.seal == seal_of(&wait)) {
                const wait_sum so_far = pass_on(wait, end_ns, period, sink);
                if (ends_segment) {
                    pass_on_whole(wait.key, so_far, false, sink);
                }
            }
        }
        // A wait that ends as the period does is in neither its counts nor its open waits, so each
        // is kept for one period more.
        std::erase_if(passed_on_,
                      [period](const auto& entry) { return entry.second.period < period; });
        if (late_) {
            late_->end_period();
        }
    }

    void add_totals(SourceTotals& totals) const override {
        totals.maps.insert(totals.maps.end(), {use_, sums_use_});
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
        if (const uint64_t lost = stats_.sum(&wait_stats::lost_waits)) {
            totals.notes.push_back(
                {std::string(kWaitsMaker.type.name), "ring_full", lost, larger_ring()});
            warnings.push_back("a full ring lost some waits; use " + larger_ring());
        }
        if (const uint64_t lost = stats_.sum(&wait_stats::lost_wakers)) {
            totals.notes.push_back({std::string(kWakeups.name), "ring_full", lost,
                                    "a larger --waker-threshold, or " + larger_ring()});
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

    std::string larger_ring() const {
        return fmt::format("--map-size ring={}M", std::max<uint64_t>(sizes_.ring >> 18, 4));
    }

    void drain_sums(uint32_t period, EventSink& sink) {
        const auto sums = drainer_.read<wait_key, wait_sum>(
            bpf_map__fd(&object_.map(period % 2 ? "sums_odd" : "sums_even")), true);
        sums_use_.peak = std::max<uint64_t>(sums_use_.peak, sums.size());
        for (const auto& [key, sum] : sums) {
            pass_on_time(key, sum.count, sink);
            pass_on_whole(key, sum, true, sink);
        }
    }

    // The part of a wait up to `end_ns` that was not passed on before. Returns all of it, and
    // completes its key.
    wait_sum pass_on(struct wait& wait, uint64_t end_ns, uint32_t period, EventSink& sink) {
        if (late_) {
            late_->complete(wait);
        }
        wait_sum whole{};
        sum_up_wait(&wait, end_ns, &whole);
        count part = whole.count;
        const count before =
            std::exchange(passed_on_[{wait.key.thread.tid, wait.since_ns}], {part, period}).so_far;
        part.samples -= std::min(part.samples, before.samples);
        for (const int value : {WAIT_BLOCKED_NS, WAIT_RUNNABLE_NS}) {
            part.values[value] -= std::min(part.values[value], before.values[value]);
        }
        pass_on_time(wait.key, part, sink);
        return whole;
    }

    MapSizes sizes_;
    settings config_;
    settings wakers_config_;
    BpfObject object_;
    std::optional<BpfObject> wakers_;
    bpf_map& waiters_;
    int sleepers_ = -1;
    SharedArray<wait_stats> stats_;
    MapDrainer drainer_;
    ecap::RecorderCost::Map use_;
    ecap::RecorderCost::Map sums_use_;
    std::optional<LateStacks> late_;
    // By thread and start.
    std::map<std::pair<uint32_t, uint64_t>, Part> passed_on_;
    std::optional<KernelBug> sleepers_bug_;
    bool missed_waiters_ = false;
};

}  // namespace

std::unique_ptr<BpfEvent> make_waits(const BpfPrograms& programs, const MapSizes& sizes,
                                     const SamplingSettings& sampling) {
    return std::make_unique<Waits>(programs, sizes, sampling.waker_threshold_ns);
}

}  // namespace erecord
