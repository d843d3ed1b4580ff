#include "record/source/perf/timers.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "bpf/arch/chosen_arch.h"
#include "format/base/error.h"
#include "record/source/perf/counter_events.h"
#include "record/source/perf/target_threads.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/proc/cgroups.h"
#include "record/system/reserves.h"

namespace erecord {
namespace {

// A record's size is 16 bits, and the other fields need their share.
constexpr uint32_t kStackBytes = 62 << 10;
constexpr size_t kSmallestBuffer = 256 << 10;
constexpr size_t kLargestBuffer = 16 << 20;
// That get timers of their own where timers on CPUs would do. Each takes a descriptor for each CPU.
constexpr size_t kMostThreadsByChoice = 32;

// Whether a sample's cgroup id is one of cgroup v2, whose hierarchy has the number 0. Until some
// controller is switched on there, perf takes every task to be in the root.
bool has_cgroup_ids() {
    return field_of(read_file("/proc/cgroups").value_or(""), "perf_event").starts_with("0\t") &&
           !read_file(cgroup_mount_point() + "/cgroup.subtree_control").value_or("").empty();
}

}  // namespace

Timers::Timers(const SamplingSettings& settings, const Scope& scope, SampledRegisters registers,
               std::vector<int> tids, int any_cpu, LockedMemory& memory, Poller& poller,
               const Counter* counter)
    : settings_(settings),
      scope_(scope),
      counter_(counter),
      memory_(memory),
      poller_(poller),
      has_thread_timers_(tids != std::vector{kEveryTask}),
      has_cpu_timers_(!has_thread_timers_ ||
                      (scope.is_command && !counter && may_sample(kEveryTask, any_cpu))),
      may_add_thread_timers_(!has_thread_timers_ && !scope.pids.empty()),
      tids_(has_thread_timers_ ? std::move(tids) : std::vector<int>()),
      kind_(has_thread_timers_ ? Kind::kOnThreads : Kind::kOnCpus),
      layout_{registers, scope.has_running_children || (has_cpu_timers_ && !scope.pids.empty())},
      attributes_(counter ? counter_event(*counter, settings.counter_period, settings.frequency_hz)
                          : tick_event(settings.period_ns())),
      awaits_exec_(scope.is_command) {
    attributes_.sample_type |=
        PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes_.sample_type |= layout_.has_timer_id ? uint64_t{PERF_SAMPLE_ID} : 0;
    attributes_.exclude_callchain_user = attributes_.exclude_hv = 1;
    attributes_.sample_stack_user = kStackBytes;
    for (const PerfRegister& known : registers.all) {
        attributes_.sample_regs_user |= uint64_t{1} << known.perf_number;
        if (HAS_LINK_REGISTER && known.dwarf_number == DWARF_RETURN) {
            layout_.has_link = true;
            attributes_.sample_type |= PERF_SAMPLE_REGS_INTR;
            attributes_.sample_regs_intr = uint64_t{1} << known.perf_number;
        }
    }
    attributes_.watermark = 1;
    choose_periods();
    settle_attributes(any_cpu);
    if (layout_.has_period) {
        ask_for_readings(any_cpu);
    }
}

perf_event_attr Timers::attributes_on_threads() const {
    perf_event_attr attributes = attributes_;
    attributes.inherit = 1;
    attributes.enable_on_exec = awaits_exec_;
    return attributes;
}

void Timers::choose_periods() {
    if (counter_) {
        // With this field, a software event of a fixed period would be sampled every time.
        layout_.has_period = attributes_.freq;
        attributes_.sample_type |= layout_.has_period ? uint64_t{PERF_SAMPLE_PERIOD} : 0;
    } else if (!scope_.pids.empty()) {
        attributes_.sample_period = fast_timer_.emplace(settings_.period_ns()).period_ns();
    } else {
        const auto [first_ns, second_ns] = split_period(settings_.period_ns());
        attributes_.sample_period = first_ns;
        second_period_ns_ = second_ns;
    }
}

// Asks for the most that this kernel and these privileges allow.
void Timers::settle_attributes(int cpu) {
    const uint64_t fields = attributes_.sample_type;
    const bool wants_kernel = !attributes_.exclude_kernel;
    // Without the kernel, these would never count.
    const bool needs_kernel = counter_ && (!counter_->counts_user || happens_in_kernel(*counter_));
    const uint64_t times =
        counter_ ? PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING : 0;
    for (int attempt = 0;; ++attempt) {
        const bool is_modern = attempt % 2 == 0;
        attributes_.read_format = times | (is_modern ? PERF_FORMAT_LOST : 0);
        attributes_.sample_type =
            fields | (is_modern && has_cgroup_ids() ? uint64_t{PERF_SAMPLE_CGROUP} : 0);
        attributes_.exclude_callchain_kernel = attributes_.exclude_kernel =
            attempt >= 2 || !wants_kernel;
        try {
            if (has_thread_timers_) {
                open_perf_event(attributes_on_threads(), tids_.front(), cpu);
            } else {
                open_perf_event(attributes_, cpu_target(), cpu, open_flags());
            }
            return;
        } catch (const ecap::Error& error) {
            if (attempt == 1 && needs_kernel) {
                throw ecap::Error(
                    fmt::format("{} counts in the kernel: {}", counter_->name, error.what()),
                    error.hint());
            }
            if (attempt == 3) {
                throw;
            }
        }
    }
}

// While the kernel varies a period, a sample may name the next one instead of its own.
void Timers::ask_for_readings(int cpu) {
    constexpr uint64_t kFields = PERF_SAMPLE_READ | PERF_SAMPLE_STREAM_ID;
    attributes_.sample_type |= kFields;
    try {
        if (has_thread_timers_ || may_add_thread_timers_) {
            open_perf_event(attributes_on_threads(), 0, cpu);
        }
        layout_.reading_words = 1 + std::popcount(attributes_.read_format);
    } catch (const ecap::Error&) {
        // Inherited events have none before Linux 6.12.
        attributes_.sample_type &= ~kFields;
    }
}

void Timers::open_on(const std::vector<int>& cpus,
                     const std::function<void(int cpu)>& before_closing) {
    const size_t bytes = (counter_ ? wanted_counter_buffer_bytes : wanted_sample_buffer_bytes)(
        settings_, cpus.size());
    attributes_.wakeup_watermark = bytes / 4;
    for (const int cpu : cpus) {
        // An event that is bound to a CPU alone dies when that goes offline.
        if (buffers_.contains(cpu) && (!has_cpu_timers_ || std::ranges::count(cpus_, cpu))) {
            continue;
        }
        if (has_choice() && !cpus_.empty()) {
            // The threads that have inherited theirs can be given none for this CPU.
            run(Kind::kOnCpus);
            has_thread_timers_ = false;
        }
        before_closing(cpu);
        buffers_.erase(cpu);
        if (auto buffer = open_buffer(cpu, bytes)) {
            is_cramped_ |= buffer->capacity() < bytes;
            poller_.watch(buffer->fd());
            buffers_[cpu] = std::move(buffer);
            has_idle_timers_ = !awaits_exec_;
        }
    }
    awaits_exec_ = false;
    cpus_ = cpus;
}

void Timers::close(const std::function<void(int cpu)>& before_closing) {
    for (const auto& [cpu, buffer] : buffers_) {
        before_closing(cpu);
    }
    buffers_.clear();
}

std::unique_ptr<PerfBuffer> Timers::open_buffer(int cpu, size_t bytes) {
    if (!has_cpu_timers_) {
        return memory_.open_buffer(attributes_on_threads(), tids_, cpu, bytes);
    }
    auto buffer = memory_.open_buffer(attributes_, {cpu_target()}, cpu, bytes, open_flags());
    if (!buffer) {
        return nullptr;
    }
    ::ioctl(buffer->fd(), PERF_EVENT_IOC_ID, &cpu_timer_ids_[cpu]);
    if (second_period_ns_) {
        perf_event_attr second = fit_to_buffer(attributes_, buffer->capacity());
        second.sample_period = second_period_ns_;
        buffer->add(open_perf_event(second, cpu_target(), cpu, open_flags()));
    }
    if (has_thread_timers_) {
        add_thread_timers(*buffer, cpu, tids_);
    }
    return buffer;
}

void Timers::add_thread_timers(PerfBuffer& buffer, int cpu, const std::vector<int>& tids) const {
    const perf_event_attr attributes = fit_to_buffer(attributes_on_threads(), buffer.capacity());
    for (const int tid : tids) {
        buffer.add(open_perf_event(attributes, tid, cpu));
    }
}

bool Timers::follow(const std::vector<Sighting>& processes) {
    if (!has_thread_timers_) {
        return false;
    }
    const std::vector<int> added = add_threads_of(processes, tids_);
    const auto give_up_threads = [this] {
        has_thread_timers_ = false;
        run(Kind::kOnCpus);
        return false;
    };
    if (has_cpu_timers_ && (tids_.size() > kMostThreadsByChoice ||
                            added.size() * buffers_.size() > free_descriptors() / 2)) {
        return give_up_threads();
    }
    try {
        for (const auto& [cpu, buffer] : buffers_) {
            add_thread_timers(*buffer, cpu, added);
        }
    } catch (const ecap::Error&) {
        if (!has_cpu_timers_) {
            throw;
        }
        return give_up_threads();
    }
    has_idle_timers_ |= !added.empty();
    return !added.empty();
}

void Timers::offer_threads_of(const std::vector<Sighting>& processes) {
    if (std::exchange(may_add_thread_timers_, false) && processes.size() <= kMostThreadsByChoice) {
        has_thread_timers_ = true;
        follow(processes);
        // One that was born meanwhile may have inherited timers for some CPUs, or for none.
        has_thread_timers_ = has_thread_timers_ && add_threads_of(processes, tids_).empty();
    }
}

std::span<const ecap::UniqueFd> Timers::events_of(const PerfBuffer& buffer, Kind kind) const {
    const std::span events(buffer.events());
    const size_t split = std::min(!has_cpu_timers_    ? 0
                                  : second_period_ns_ ? SIZE_MAX
                                                      : 1,
                                  events.size());
    return kind == Kind::kOnCpus ? events.first(split) : events.subspan(split);
}

void Timers::control(Kind kind, unsigned long request) const {
    for (const auto& [cpu, buffer] : buffers_) {
        for (const ecap::UniqueFd& event : events_of(*buffer, kind)) {
            ::ioctl(event.get(), request, 0);
        }
    }
}

Timers::Reading Timers::read() const {
    Reading sum;
    for (const auto& [cpu, buffer] : buffers_) {
        for (const ecap::UniqueFd& event : events_of(*buffer, kind_)) {
            if (Reading one; ::read(event.get(), &one, sizeof(one)) > 0) {
                sum = {sum.count + one.count, sum.enabled_ns + one.enabled_ns,
                       sum.running_ns + one.running_ns, sum.lost + one.lost};
            }
        }
    }
    return sum;
}

void Timers::run(Kind wanted) {
    const Kind kind = has_choice() ? wanted : has_cpu_timers_ ? Kind::kOnCpus : Kind::kOnThreads;
    if (kind != kind_) {
        control(kind_, PERF_EVENT_IOC_DISABLE);
        kind_ = kind;
        on_cpus_since_ns_ = now_ns();
        has_idle_timers_ = true;
    }
    if (std::exchange(has_idle_timers_, false)) {
        control(kind_, PERF_EVENT_IOC_ENABLE);
    }
}

void Timers::stop() {
    control(Kind::kOnCpus, PERF_EVENT_IOC_DISABLE);
    control(Kind::kOnThreads, PERF_EVENT_IOC_DISABLE);
}

bool Timers::is_of_anyone(const PerfSample& tick, int cpu) const {
    return has_cpu_timers_ && has_strangers() &&
           (!layout_.has_timer_id || tick.timer_id == cpu_timer_ids_.at(cpu));
}

bool Timers::is_double(const PerfSample& tick, int cpu) {
    if (!layout_.has_timer_id) {
        return false;
    }
    // A thread that is born just as the timers are stopped inherits one that runs.
    return (kind_ == Kind::kOnCpus && tick.time_ns > on_cpus_since_ns_) ||
           (scope_.has_running_children && doubled_.is_double(tick.tid, cpu, tick.timer_id));
}

std::optional<uint64_t> Timers::read_lost_ticks() const {
    if (attributes_.read_format == 0) {
        return std::nullopt;
    }
    uint64_t lost = 0;
    for (const auto& [cpu, buffer] : buffers_) {
        for (const ecap::UniqueFd& event : buffer->events()) {
            uint64_t count_and_lost[2] = {};
            lost += ::read(event.get(), count_and_lost, sizeof(count_and_lost)) > 0
                        ? count_and_lost[1]
                        : 0;
        }
    }
    return lost;
}

size_t Timers::smallest_buffer_bytes() const {
    size_t bytes = SIZE_MAX;
    for (const auto& [cpu, buffer] : buffers_) {
        bytes = std::min(bytes, buffer->capacity());
    }
    return bytes;
}

size_t Timers::fewest_samples() const {
    const size_t bytes = smallest_buffer_bytes();
    return bytes / fit_to_buffer(attributes_, bytes).sample_stack_user;
}

bool Timers::leaves_no_room(size_t waiting_bytes) const {
    const size_t bytes = smallest_buffer_bytes();
    return waiting_bytes + std::min<size_t>(bytes / 2, UINT16_MAX) > bytes;
}

size_t wanted_sample_buffer_bytes(const SamplingSettings& settings, size_t cpus) {
    // About a sixth of a second of samples.
    const size_t bytes =
        settings.map_sizes.contains("ring")
            ? settings.map_sizes.at("ring") / cpus
            : std::min(size_t{settings.frequency_hz} * kStackBytes / 6, kLargestBuffer);
    return std::bit_ceil(std::max(bytes, kSmallestBuffer));
}

size_t wanted_counter_buffer_bytes(const SamplingSettings& settings, size_t cpus) {
    // Until the kernel has found the period of a counter, its samples come in bursts.
    return std::max(wanted_sample_buffer_bytes(settings, cpus),
                    settings.map_sizes.contains("ring") ? 0 : kLargestBuffer / 4);
}

}  // namespace erecord
