#include "record/source/perf/perf_counter.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "format/base/byte_reader.h"
#include "format/base/mix.h"
#include "format/base/units.h"
#include "record/source/perf/counter_events.h"
#include "record/system/clock.h"

namespace erecord {
namespace {

// Reading an event interrupts its CPU.
constexpr uint64_t kReadEveryNs = 200 * kMillisecond;
// A total that is off by more than one part in so many is worth a remark.
constexpr uint64_t kTolerance = 50;
constexpr size_t kMostStreams = 1 << 16;
constexpr std::string_view kUnsampled = "[unsampled]";

}  // namespace

PerfCounter::PerfCounter(const RecordedCounter& counter, const SamplingSettings& settings,
                         std::unique_ptr<Timers> events, size_t online_cpus)
    : counter_(counter),
      period_(settings.counter_period),
      events_(std::move(events)),
      online_cpus_(online_cpus) {}

// On threads where it can, as events on a CPU would set their period by what strangers do.
void PerfCounter::sample_on(const std::vector<int>& cpus, const TargetList& targets) {
    events_->open_on(cpus, [](int) {});
    if (events_->awaits_threads()) {
        events_->offer_threads_of(targets());
    }
    events_->run(Timers::Kind::kOnThreads);
}

void PerfCounter::read() {
    read_ns_ = now_ns();
    reading_ = events_->read();
    // A thread has an event for each CPU, and all are enabled wherever it runs. With -C, that time
    // cannot be told from the time that it runs elsewhere.
    const size_t cpus = events_->cpus().size();
    const bool is_on_threads = events_->kind() == Timers::Kind::kOnThreads;
    if (counter_.is_of_cpu() && (!is_on_threads || cpus == online_cpus_)) {
        scale_ = scale_at(&multiplexing_,
                          {reading_.enabled_ns / (is_on_threads ? cpus : 1), reading_.running_ns});
    }
}

void PerfCounter::drain(SampleStacks& stacks, uint32_t weight, EventSink& sink) {
    drain_in_time_order(events_->buffers(), [&](int cpu, const PerfBuffer::Record& record) {
        if (record.header.type == PERF_RECORD_SAMPLE) {
            // The scale of the first few turns is mostly chance, so it must not last.
            if (counter_.is_of_cpu() &&
                now_ns() > read_ns_ + std::min(kReadEveryNs, reading_.running_ns / 8)) {
                read();
            }
            on_sample(PerfSample(record.body, events_->layout()), cpu, stacks, weight, sink);
        } else if (record.header.type == PERF_RECORD_LOST) {
            lost_ += ecap::ByteReader(record.body, sizeof(uint64_t)).u64();
        } else if (record.header.type == PERF_RECORD_THROTTLE) {
            was_throttled_ = true;
        }
    });
    if (has_stopped_) {
        book_unsampled(sink);
    }
}

uint64_t PerfCounter::events_of(const PerfSample& sample) {
    if (period_ != 0) {
        return period_;
    }
    if (events_->layout().reading_words == 0) {
        // The period may be too long, but all samples together cannot exceed the count. Where
        // threads and CPUs may take turns to count, that is not known.
        if (!events_->has_only_threads()) {
            return sample.period;
        }
        if (sampled_events_ + sample.period > reading_.count) {
            read();
        }
        return std::min(sample.period, reading_.count - std::min(reading_.count, sampled_events_));
    }
    // Those of ended threads pile up. A forgotten stream goes by its period once.
    if (counts_.size() == kMostStreams) {
        counts_.clear();
    }
    const auto [known, is_new] = counts_.try_emplace(sample.stream_id, sample.count);
    return is_new ? std::min(sample.count, sample.period)
                  : sample.count - std::exchange(known->second, sample.count);
}

// What threads did after their last samples has no stack, but belongs in the total. The kernel
// tells only the sum.
void PerfCounter::book_unsampled(EventSink& sink) {
    const uint64_t booked = sampled_events_ + unsampled_events_;
    if (reading_.count <= booked || events_->tick_on_strangers()) {
        return;
    }
    const uint64_t events = reading_.count - booked;
    unsampled_events_ += events;
    RawEvent event{.measured = {.type = counter_.type,
                                .time_ns = read_ns_,
                                .count = 1,
                                .values = {events * scale_ / WHOLE_SCALE}},
                   .stack = {.ending = Ending::kNoUserStack}};
    event.process_name = event.measured.thread_name = kUnsampled;
    sink.on_event(event);
}

void PerfCounter::on_sample(const PerfSample& sample, int cpu, SampleStacks& stacks,
                            uint32_t weight, EventSink& sink) {
    const uint64_t period = events_of(sample);
    sampled_events_ += period;
    const bool is_of_anyone = events_->is_of_anyone(sample, cpu);
    if ((!is_of_anyone && events_->is_double(sample, cpu)) ||
        mix(++samples_, sample.time_ns) % weight != 0) {
        return;
    }
    stacks.turn_to(sample);
    RawEvent event{
        .measured = {.type = counter_.type,
                     .time_ns = sample.time_ns,
                     .tid = sample.tid,
                     .count = 1,
                     .cpu_plus_one = static_cast<uint32_t>(cpu + 1),
                     .values = {period * weight * scale_ / WHOLE_SCALE}},
        .pid = sample.pid,
        .stack = {.ending = stacks.has_user_stack() ? Ending::kComplete : Ending::kNoUserStack}};
    if (is_of_anyone && !sink.is_of_target(event)) {
        return;
    }
    std::string idle_name;
    if (sample.pid == 0 && !is_in_pid_namespace_) {
        // As the kernel names it. /proc has no entry for it.
        event.process_name = event.measured.thread_name = idle_name =
            fmt::format("swapper/{}", cpu);
    } else if (sample.pid == 0 || sample.pid == UINT32_MAX) {
        ++invisible_;
        return;
    }
    stacks.add_to(event, sample);
    sink.on_event(event);
}

void PerfCounter::end_period() {
    events_->forget_ended_threads();
}

void PerfCounter::stop() {
    events_->stop();
    read();
    has_stopped_ = true;
}

void PerfCounter::add_totals(SourceTotals& totals) const {
    std::vector<ecap::RunningNote>& notes = totals.notes;
    const std::string& name = counter_.name;
    const uint64_t lost = std::max(lost_, reading_.lost);
    if (lost != 0) {
        notes.push_back(
            {name, "ring_full", lost, "a lower -F, a larger -c, or --map-size ring=64M"});
    }
    if (invisible_ != 0) {
        notes.push_back(
            {name, "other_pid_namespace", invisible_, "run erecord in the host's pid namespace"});
    }
    if (multiplexing_.was_scaled) {
        notes.push_back(remark_on_multiplexing(counter_));
    }
    if (const size_t missed = events_->cpus().size() - events_->buffers().size();
        missed != 0 && counter_.is_of_cpu()) {
        notes.push_back(remark_on_missed_cpus(counter_, missed));
    }
    if (was_throttled_) {
        notes.push_back(
            {name, "throttled", 0,
             fmt::format("the kernel throttled {}, so its total is too low; lower -F or raise -c",
                         name)});
    }
    if (counter_.counts_kernel && !events_->sees_kernel()) {
        notes.push_back({name, "user_only", 0,
                         fmt::format("{} in the kernel's code are not counted, which takes root or "
                                     "kernel.perf_event_paranoid=1",
                                     name)});
    }
    if (unsampled_events_ > reading_.count / kTolerance) {
        notes.push_back(
            {name, "unsampled", 0,
             fmt::format("{} of the {} {} have no stack, and are under {}; a higher -F, a lower -c "
                         "or the BPF backend leaves fewer",
                         ecap::format_count(unsampled_events_), ecap::format_count(reading_.count),
                         name, kUnsampled)});
    }
    if (has_stopped_ && period_ == 0 && events_->layout().reading_words == 0 &&
        sampled_events_ > reading_.count + reading_.count / kTolerance) {
        notes.push_back({name, "overstated", 0,
                         fmt::format("the kernel counted {} {}, but its samples claim {}; -c or "
                                     "the BPF backend is exact",
                                     ecap::format_count(reading_.count), name,
                                     ecap::format_count(sampled_events_))});
    }
}

}  // namespace erecord
