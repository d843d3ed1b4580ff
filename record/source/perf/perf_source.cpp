#include "record/source/perf/perf_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "format/base/byte_reader.h"
#include "record/model/ending.h"
#include "record/model/event_source.h"
#include "record/model/event_types.h"
#include "record/model/kernel_symbol.h"
#include "record/model/raw_event.h"
#include "record/source/kallsyms.h"
#include "record/source/perf/perf_counter.h"
#include "record/source/perf/perf_events.h"
#include "record/source/perf/perf_sample.h"
#include "record/source/perf/sample_audit.h"
#include "record/source/perf/sample_books.h"
#include "record/source/perf/sample_buffers.h"
#include "record/source/perf/sample_stacks.h"
#include "record/source/perf/tick_readers.h"
#include "record/source/perf/tick_thinner.h"
#include "record/source/perf/timer_choice.h"
#include "record/system/own_rights.h"

namespace erecord {
namespace {

using Occasion = SampleAudit::Occasion;

class PerfSource final : public LiveSource {
public:
    PerfSource(const SamplingSettings& settings, const Scope& scope, SampledRegisters registers,
               const ProcessEvents& events, const Cpus& cpus, LockedMemory& memory, Poller& poller)
        : settings_(settings),
          scope_(scope),
          events_(events),
          timers_(settings, scope, registers, events.tids(), cpus.online().front(), memory, poller),
          choice_(scope.is_command),
          thinner_(timers_.fast_timer()),
          readers_(timers_.buffers(), timers_.layout(), timers_.fast_timer(), weight_,
                   settings.max_depth, poller),
          audit_(scope, cpus.sampled() == cpus.online()),
          books_(settings.period_ns(), timers_.sees_kernel()) {
        for (const RecordedCounter& counter : settings.counters) {
            counters_.emplace_back(
                counter, settings,
                std::make_unique<Timers>(settings, scope, registers, events.tids(),
                                         cpus.online().front(), memory, poller, &counter),
                cpus.online().size());
        }
        // Reading the kernel's symbols takes long enough for the buffers to fill, so it comes
        // first.
        if (timers_.sees_kernel()) {
            kallsyms_.find(0);
        }
        // Only the names of its frames tell what an idle CPU is doing.
        if (scope.is_whole_machine && !kallsyms_.is_empty()) {
            timers_.include_idle_cpus();
        }
    }

    void learn_targets_from(const TargetList& targets) override { targets_ = targets; }

    void sample_on(const std::vector<int>& cpus) override {
        for (PerfCounter& counter : counters_) {
            counter.sample_on(cpus, targets_);
        }
        cpus_ = cpus;
        if (!settings_.has_timer) {
            return;
        }
        timers_.open_on(cpus, [this](int cpu) { readers_.stop(cpu); });
        readers_.catch_up();
        run_timers();
        if (!std::exchange(has_started_, true)) {
            audit_.read(Occasion::kStartOrStop, targets_, cpus);
        }
    }

    bool follow(const std::vector<Sighting>& processes) override {
        bool is_any_new = timers_.follow(processes);
        for (PerfCounter& counter : counters_) {
            is_any_new |= counter.events().follow(processes);
            counter.events().run(Timers::Kind::kOnThreads);
        }
        if (has_started_) {
            readers_.catch_up();
            run_timers();
        }
        return is_any_new;
    }

    void follow_new_cgroup() override {
        const std::vector<int> cpus = cpus_;
        for (PerfCounter& counter : counters_) {
            counter.events().close([](int) {});
        }
        timers_.close([this](int cpu) { readers_.stop(cpu); });
        sample_on(cpus);
    }

    void set_weight(uint32_t weight) override {
        weight_ = weight;
        books_.on_weight(weight);
    }

    SourceWalker& walker() override { return readers_.walker(); }

    uint64_t next_look_ns(uint64_t now_ns) const override {
        // When a busy CPU's buffer is a quarter full.
        return readers_.has_any() ? now_ns + timers_.fewest_samples() * settings_.period_ns() / 4
                                  : kForever;
    }

    void stop() override {
        last_reading_ = audit_.read(Occasion::kStartOrStop, targets_, timers_.cpus())
                            .value_or(CpuTimeReading{.is_partial = true});
        timers_.stop();
        std::ranges::for_each(counters_, &PerfCounter::stop);
    }

    void drain(EventSink& sink) override {
        const bool have_threads_ended =
            timers_.has_only_threads() && !scope_.is_command &&
            std::exchange(ended_threads_, events_.ended_threads()) != events_.ended_threads();
        drain_and_audit(sink,
                        have_threads_ended ? read_cpu_time(Occasion::kThreadsEnded) : std::nullopt);
    }

    void end_period(EventSink& sink, bool ends_segment) override {
        drain_and_audit(sink, last_reading_ ? last_reading_
                                            : read_cpu_time(ends_segment ? Occasion::kSegmentEnds
                                                                         : Occasion::kPeriodEnds));
        readers_.catch_up();
        kallsyms_.refresh();
        timers_.forget_ended_threads();
        std::ranges::for_each(counters_, &PerfCounter::end_period);
    }

    bool is_half_full() const override {
        return std::ranges::any_of(
            timers_.buffers(), [](const auto& of_cpu) { return of_cpu.second->is_half_full(); });
    }

    SourceTotals totals() const override {
        uint64_t bytes = 0;
        for (const auto& [cpu, buffer] : timers_.buffers()) {
            bytes += buffer->capacity();
        }
        SourceTotals totals{
            .taken = books_.taken(),
            .maps = {{"ring", bytes, std::min(peak_bytes_ * timers_.buffers().size(), bytes),
                      bytes}},
            .warnings = warnings()};
        books_.add_losses(totals.losses, cure_for_full_ring(bytes), cure_for_unsampled());
        totals.losses.push_back(
            {"other_pid_namespace", invisible_, "run erecord in the host's pid namespace"});
        for (const PerfCounter& counter : counters_) {
            counter.add_totals(totals);
        }
        return totals;
    }

    std::optional<KernelSymbol> kernel_symbol(uint64_t address) override {
        return kallsyms_.find_current(address);
    }

private:
    void run_timers() {
        if (readers_.has_any() && timers_.awaits_threads()) {
            timers_.offer_threads_of(targets_());
            readers_.catch_up();
        }
        timers_.run(
            choice_.choose({books_.seen(), events_.ended_threads()}, readers_.has_any(), now_ns()));
        if (timers_.tick_on_strangers()) {
            has_ticked_on_strangers_ = may_have_lost_strangers_ = true;
            has_preempted_strangers_ |= readers_.has_any();
        }
    }

    std::optional<CpuTimeReading> read_cpu_time(Occasion occasion) {
        return audit_.read(occasion, targets_, timers_.cpus());
    }

    // The time is read first, so that no sample of it is still to come.
    void drain_and_audit(EventSink& sink, const std::optional<CpuTimeReading>& reading) {
        for (PerfCounter& counter : counters_) {
            counter.drain(stacks_, weight_, sink);
        }
        if (!settings_.has_timer) {
            return;
        }
        drain_buffers(sink);
        if (reading) {
            audit(*reading);
        }
        if (!last_reading_) {
            run_timers();
        }
    }

    void audit(const CpuTimeReading& reading) {
        // The kernel reports a loss with its next record, which may come late or never. Asking for
        // it takes a call for each timer.
        if (last_reading_ ||
            (was_full_ && (may_have_lost_strangers_ || books_.would_lack(reading)))) {
            was_full_ = false;
            if (const std::optional<uint64_t> lost = timers_.read_lost_ticks()) {
                book_lost_ticks(*lost);
            } else if (!last_reading_) {
                books_.put_off(reading);
                return;
            }
        }
        books_.compare_with(reading);
        may_have_lost_strangers_ = false;
    }

    void drain_buffers(EventSink& sink) {
        const auto on_record = [&](int cpu, const PerfBuffer::Record& record) {
            if (record.header.type == PERF_RECORD_SAMPLE) {
                on_sample(PerfSample(record.body, timers_.layout()), cpu, sink);
            } else if (record.header.type == PERF_RECORD_LOST) {
                book_lost_ticks(lost_ticks_ +=
                                ecap::ByteReader(record.body, sizeof(uint64_t)).u64());
            } else if (record.header.type == PERF_RECORD_THROTTLE) {
                books_.on_throttle();
            }
        };
        const size_t waiting = drain_in_time_order(timers_.buffers(), on_record);
        peak_bytes_ = std::max(peak_bytes_, waiting);
        was_full_ |= waiting != 0 && timers_.leaves_no_room(waiting);
    }

    void book_lost_ticks(uint64_t total) {
        const std::optional<FastTimer>& timer = timers_.fast_timer();
        books_.on_full_ring(timer ? timer->without_surplus(total) : total,
                            may_have_lost_strangers_);
    }

    std::vector<std::string> warnings() const {
        std::vector<std::string> warnings;
        if (!settings_.has_timer) {
            return warnings;
        }
        if (!timers_.sees_kernel()) {
            warnings.emplace_back(
                "time in the kernel is not sampled, which takes root or "
                "kernel.perf_event_paranoid=1");
        }
        if (scope_.is_whole_machine && !timers_.sees_idle_cpus()) {
            warnings.emplace_back(
                "interrupts on idle CPUs are not sampled, as the perf backend needs the addresses "
                "in /proc/kallsyms to tell them from idling");
        }
        if (books_.was_throttled()) {
            warnings.emplace_back(kThrottledWarning);
        }
        if (has_ticked_on_strangers_ && events_.has_had_gap()) {
            warnings.emplace_back(
                "a process that came and went while events were missed is missing, as the perf "
                "backend learns its targets from them");
        }
        if (has_preempted_strangers_ && !scope_.name) {
            warnings.emplace_back(
                "the targets' threads have no timers of their own, so reading an interpreter's "
                "frames preempts other programs for a moment at each tick; BPF does not");
        }
        readers_.add_warnings(warnings);
        return warnings;
    }

    std::string cure_for_full_ring(uint64_t bytes) const {
        return timers_.is_cramped() ? "a lower -F, or a higher limit on locked memory (ulimit -l)"
                                    : fmt::format("a lower -F, or --map-size ring={}M",
                                                  std::max<uint64_t>(bytes >> 18, 1));
    }

    std::string cure_for_unsampled() const {
        return timers_.has_only_threads()
                   ? "run as root, or with CAP_PERFMON; a thread's own timer misses brief threads "
                     "and set-uid programs"
                   : "the BPF backend, which sees brief threads and set-uid programs";
    }

    // In a pid namespace every outsider has pid 0, and a thread that cools a CPU idles under its
    // own.
    bool is_idle_task(uint32_t pid) {
        return timers_.sees_idle_cpus() &&
               ((pid == 0 && !is_in_pid_namespace_) || stacks_.has_kernel_frame({"do_idle"}));
    }

    void on_sample(const PerfSample& tick, int cpu, EventSink& sink) {
        RawEvent event{
            .measured = {.type = &kDefaultEvent, .time_ns = tick.time_ns, .tid = tick.tid},
            .pid = tick.pid};
        // Before anything else of it is looked at. The ending gives a process that is exiting the
        // benefit of the doubt.
        const bool is_of_anyone = timers_.is_of_anyone(tick, cpu);
        const Ending ending = std::exchange(event.stack.ending, Ending::kNoUserStack);
        if (is_of_anyone ? !sink.is_of_target(event) : timers_.is_double(tick, cpu)) {
            return;
        }
        const std::optional<TickWalk> walk = readers_.take(cpu, tick, thinner_);
        const uint32_t count = walk ? walk->count : thinner_.count_next(weight_);
        if (count == 0) {
            return;
        }
        event.measured.count = count;
        event.measured.cpu_plus_one = cpu + 1;
        stacks_.turn_to(tick);
        const bool is_idle = !tick.has_registers() && is_idle_task(event.pid);
        if (is_idle && !stacks_.has_kernel_frame({"handle_softirqs", "__do_softirq"})) {
            return;
        }
        const bool has_user_stack = stacks_.has_user_stack();
        event.stack.ending = has_user_stack ? ending : Ending::kNoUserStack;
        if (is_of_anyone && has_user_stack && !sink.is_of_target(event)) {
            return;
        }
        books_.on_sample(count);
        audit_.on_sample(tick.pid, tick.time_ns);
        std::string idle_name;
        if (is_idle && event.pid == 0 && !is_in_pid_namespace_) {
            // As the kernel names it. /proc has no entry for it.
            event.process_name = event.measured.thread_name = idle_name =
                fmt::format("swapper/{}", cpu);
        } else if (event.pid == 0 || event.pid == UINT32_MAX) {
            invisible_ += count;
            return;
        }
        StackCopy& copy = stacks_.add_to(event, tick);
        if (has_user_stack && walk) {
            readers_.add_to(event.stack, copy, *walk);
        }
        sink.on_event(event);
    }

    const SamplingSettings& settings_;
    const Scope& scope_;
    const ProcessEvents& events_;
    TargetList targets_;
    Timers timers_;
    TimerChoice choice_;
    std::atomic<uint32_t> weight_ = 1;
    TickThinner thinner_;
    TickReaders readers_;
    SampleAudit audit_;
    SampleBooks books_;
    // Set once sampling has stopped.
    std::optional<CpuTimeReading> last_reading_;
    Kallsyms kallsyms_;
    SampleStacks stacks_{kallsyms_, scope_.pids.empty()};
    std::vector<PerfCounter> counters_;
    std::vector<int> cpus_;
    uint64_t invisible_ = 0;
    uint64_t lost_ticks_ = 0;
    uint64_t ended_threads_ = 0;
    size_t peak_bytes_ = 0;
    bool is_in_pid_namespace_ = own_pid_namespace() != 0;
    bool has_started_ = false;
    bool has_ticked_on_strangers_ = false;
    bool has_preempted_strangers_ = false;
    // Since the last audit.
    bool may_have_lost_strangers_ = false;
    // Since the timers were last asked for their losses.
    bool was_full_ = false;
};

}  // namespace

std::unique_ptr<LiveSource> make_perf_source(const SamplingSettings& settings, const Scope& scope,
                                             SampledRegisters registers,
                                             const ProcessEvents& events, const Cpus& cpus,
                                             LockedMemory& memory, Poller& poller) {
    return std::make_unique<PerfSource>(settings, scope, registers, events, cpus, memory, poller);
}

}  // namespace erecord
