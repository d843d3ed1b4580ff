#include "record/source/perf/perf_source.h"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <map>
#include <set>

#include "format/base/byte_reader.h"
#include "format/base/error.h"
#include "format/base/unique_fd.h"
#include "record/model/ending.h"
#include "record/model/event_source.h"
#include "record/model/event_types.h"
#include "record/model/kernel_symbol.h"
#include "record/model/raw_event.h"
#include "record/source/perf/doubled_timers.h"
#include "record/source/perf/kallsyms.h"
#include "record/source/perf/perf_events.h"
#include "record/source/perf/perf_sample.h"
#include "record/source/perf/sample_buffers.h"
#include "record/source/perf/tick_readers.h"
#include "record/source/perf/tick_thinner.h"
#include "record/source/tick_plan.h"
#include "record/system/files.h"
#include "record/system/own_rights.h"
#include "record/system/proc/cgroups.h"
#include "record/system/proc/procfs.h"

namespace erecord {
namespace {

// A record's size is 16 bits, and the other fields need their share.
constexpr uint32_t kStackBytes = 62 << 10;
constexpr size_t kSmallestBuffer = 256 << 10;
constexpr size_t kLargestBuffer = 16 << 20;

// Whether a sample's cgroup id is one of cgroup v2, whose hierarchy has the number 0. Until some
// controller is switched on there, perf takes every task to be in the root.
bool has_cgroup_ids() {
    return field_of(read_file("/proc/cgroups").value_or(""), "perf_event").starts_with("0\t") &&
           !read_file(cgroup_mount_point() + "/cgroup.subtree_control").value_or("").empty();
}

std::vector<int> threads_of(uint32_t pid) {
    const std::vector<uint32_t> threads = list_numbers(proc_path(pid, "task"));
    return threads.size() <= 1 ? std::vector{static_cast<int>(pid)}
                               : std::vector<int>(threads.begin(), threads.end());
}

class PerfSource final : public LiveSource {
public:
    PerfSource(const SamplingSettings& settings, const Scope& scope, SampledRegisters registers,
               std::vector<int> tids, int any_cpu, LockedMemory& memory, Poller& poller)
        : settings_(settings),
          scope_(scope),
          layout_{registers, scope.has_running_children},
          tids_(std::move(tids)),
          memory_(memory),
          poller_(poller),
          attributes_(tick_event(settings.period_ns())),
          fast_timer_(scope.pids.empty() ? std::nullopt
                                         : std::optional(FastTimer(settings.period_ns()))),
          thinner_(fast_timer_),
          readers_(buffers_, layout_, fast_timer_, weight_, settings.max_depth, poller) {
        attributes_.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                                   PERF_SAMPLE_STACK_USER;
        attributes_.exclude_callchain_user = attributes_.exclude_hv = 1;
        attributes_.sample_stack_user = kStackBytes;
        for (const PerfRegister& known : registers.all) {
            attributes_.sample_regs_user |= uint64_t{1} << known.perf_number;
        }
        attributes_.sample_type |= scope.has_running_children ? uint64_t{PERF_SAMPLE_ID} : 0;
        attributes_.inherit = !scope.pids.empty();
        attributes_.enable_on_exec = scope.is_command;
        attributes_.watermark = 1;
        choose_periods();
        settle_attributes(any_cpu);
        // Reading the kernel's symbols takes long enough for the buffers to fill, so it comes
        // first.
        if (!attributes_.exclude_kernel) {
            kallsyms_.find(0);
        }
        // Only the names of its frames tell what an idle CPU is doing.
        attributes_.exclude_idle = !scope.is_whole_machine || kallsyms_.is_empty();
    }

    void sample_on(const std::vector<int>& cpus) override {
        const size_t bytes = wanted_sample_buffer_bytes(settings_, cpus.size());
        attributes_.wakeup_watermark = bytes / 4;
        for (const int cpu : cpus) {
            // An event that is bound to a CPU alone dies when that goes offline.
            if (buffers_.contains(cpu) && (attributes_.inherit || std::ranges::count(cpus_, cpu))) {
                continue;
            }
            readers_.stop(cpu);
            buffers_.erase(cpu);
            if (auto buffer = memory_.open_buffer(attributes_, tids_, cpu, bytes, open_flags())) {
                is_cramped_ |= buffer->capacity() < bytes;
                add_second_timer(*buffer, cpu);
                poller_.watch(buffer->fd());
                buffers_[cpu] = std::move(buffer);
                readers_.catch_up();
                if (!attributes_.enable_on_exec) {
                    control(*buffers_[cpu], PERF_EVENT_IOC_ENABLE);
                }
            }
        }
        attributes_.enable_on_exec = 0;
        cpus_ = cpus;
    }

    bool follow(const std::vector<Sighting>& processes) override {
        if (!attributes_.inherit) {
            return false;
        }
        const std::vector<int> added = add_threads_of(processes, tids_);
        for (const auto& [cpu, buffer] : buffers_) {
            for (const int tid : added) {
                buffer->add(
                    open_perf_event(fit_to_buffer(attributes_, buffer->capacity()), tid, cpu));
            }
            control(*buffer, PERF_EVENT_IOC_ENABLE);
        }
        readers_.catch_up();
        return !added.empty();
    }

    void follow_new_cgroup() override {
        for (const auto& [cpu, buffer] : buffers_) {
            readers_.stop(cpu);
        }
        buffers_.clear();
        sample_on(std::vector(cpus_));
    }

    void set_weight(uint32_t weight) override { weight_ = weight; }

    SourceWalker& walker() override { return readers_.walker(); }

    uint64_t next_look_ns(uint64_t now_ns) const override {
        if (!readers_.has_any()) {
            return kForever;
        }
        size_t bytes = SIZE_MAX;
        for (const auto& [cpu, buffer] : buffers_) {
            bytes = std::min(bytes, buffer->capacity());
        }
        // When a busy CPU's is a quarter full.
        const size_t samples = bytes / fit_to_buffer(attributes_, bytes).sample_stack_user;
        return now_ns + samples * settings_.period_ns() / 4;
    }

    void stop() override {
        uint64_t lost = 0;
        for (const auto& [cpu, buffer] : buffers_) {
            control(*buffer, PERF_EVENT_IOC_DISABLE);
            // The kernel reports a loss with its next record, and now there will be none.
            for (const ecap::UniqueFd& event : buffer->events()) {
                uint64_t count_and_lost[2] = {};
                lost += ::read(event.get(), count_and_lost, sizeof(count_and_lost)) > 0
                            ? count_and_lost[1]
                            : 0;
            }
        }
        lost_in_all_ = lost;
    }

    void drain(EventSink& sink) override {
        const size_t waiting = drain_in_time_order(buffers_, [&](int cpu, const auto& record) {
            if (record.header.type == PERF_RECORD_SAMPLE) {
                on_sample(PerfSample(record.body, layout_), cpu, sink);
            } else if (record.header.type == PERF_RECORD_LOST) {
                lost_ += ecap::ByteReader(record.body, sizeof(uint64_t)).u64();
            }
            was_throttled_ |= record.header.type == PERF_RECORD_THROTTLE;
        });
        peak_bytes_ = std::max(peak_bytes_, waiting);
    }

    void end_period(EventSink& sink, bool) override {
        drain(sink);
        readers_.catch_up();
        kallsyms_.refresh();
        doubled_timers_.forget_ended_threads();
    }

    SourceTotals totals() const override {
        uint64_t bytes = 0;
        for (const auto& [cpu, buffer] : buffers_) {
            bytes += buffer->capacity();
        }
        const uint64_t lost_ticks = std::max(lost_, lost_in_all_);
        const uint64_t lost = fast_timer_ ? fast_timer_->without_surplus(lost_ticks) : lost_ticks;
        SourceTotals totals{
            .taken = seen_ + lost,
            .losses = {{"ring_full", lost, cure_for_full_ring(bytes)},
                       {"other_pid_namespace", invisible_,
                        "run erecord in the host's pid namespace"}},
            .maps = {{"ring", bytes, std::min(peak_bytes_ * buffers_.size(), bytes), bytes}}};
        if (attributes_.exclude_kernel) {
            totals.warnings.emplace_back(
                "time in the kernel is not sampled, which takes root or "
                "kernel.perf_event_paranoid=1");
        }
        if (scope_.is_whole_machine && attributes_.exclude_idle) {
            totals.warnings.emplace_back(
                "interrupts on idle CPUs are not sampled, as the perf backend needs the addresses "
                "in /proc/kallsyms to tell them from idling");
        }
        if (was_throttled_) {
            totals.warnings.emplace_back(kThrottledWarning);
        }
        readers_.add_warnings(totals.warnings);
        return totals;
    }

    std::optional<KernelSymbol> kernel_symbol(uint64_t address) override {
        return kallsyms_.find(address);
    }

private:
    unsigned long open_flags() const { return scope_.cgroup ? PERF_FLAG_PID_CGROUP : 0; }

    std::string cure_for_full_ring(uint64_t bytes) const {
        return is_cramped_ ? "a lower -F, or a higher limit on locked memory (ulimit -l)"
                           : fmt::format("a lower -F, or --map-size ring={}M",
                                         std::max<uint64_t>(bytes >> 18, 1));
    }

    static void control(const PerfBuffer& buffer, unsigned long request) {
        for (const ecap::UniqueFd& event : buffer.events()) {
            ::ioctl(event.get(), request, 0);
        }
    }

    void choose_periods() {
        if (fast_timer_) {
            attributes_.sample_period = fast_timer_->period_ns();
        } else {
            const auto [first_ns, second_ns] = split_period(settings_.period_ns());
            attributes_.sample_period = first_ns;
            second_period_ns_ = second_ns;
        }
    }

    void add_second_timer(PerfBuffer& buffer, int cpu) const {
        if (second_period_ns_) {
            perf_event_attr second = fit_to_buffer(attributes_, buffer.capacity());
            second.sample_period = second_period_ns_;
            buffer.add(open_perf_event(second, tids_.front(), cpu, open_flags()));
        }
    }

    // Asks for the most that this kernel and these privileges allow.
    void settle_attributes(int cpu) {
        if (scope_.cgroup) {
            tids_ = {scope_.cgroup.get()};
        }
        const uint64_t fields = attributes_.sample_type;
        for (int attempt = 0;; ++attempt) {
            const bool is_modern = attempt % 2 == 0;
            attributes_.read_format = is_modern ? PERF_FORMAT_LOST : 0;
            attributes_.sample_type =
                fields | (is_modern && has_cgroup_ids() ? uint64_t{PERF_SAMPLE_CGROUP} : 0);
            attributes_.exclude_callchain_kernel = attributes_.exclude_kernel = attempt >= 2;
            try {
                open_perf_event(attributes_, tids_.front(), cpu, open_flags());
                return;
            } catch (const ecap::Error&) {
                if (attempt == 3) {
                    throw;
                }
            }
        }
    }

    // There the registers belong to a program that is no longer in memory.
    bool is_inside_exec_or_exit(std::span<const uint64_t> kernel_frames) {
        // Both are entered within a few frames of the system call.
        const auto outermost = kernel_frames.last(std::min<size_t>(kernel_frames.size(), 8));
        return std::ranges::any_of(outermost, [this](uint64_t address) {
            const auto symbol = kallsyms_.find(address - 1);
            return symbol &&
                   (symbol->name.find("execve") != std::string::npos || symbol->name == "do_exit");
        });
    }

    bool has_frame(std::initializer_list<std::string_view> names) {
        return std::ranges::any_of(kernel_frames_, [&](uint64_t address) {
            const auto symbol = kallsyms_.find(address);
            return symbol && std::ranges::count(names, symbol->name) != 0;
        });
    }

    // In a pid namespace every outsider has pid 0, and a thread that cools a CPU idles under its
    // own.
    bool is_idle_task(uint32_t pid) {
        return !attributes_.exclude_idle &&
               ((pid == 0 && !is_in_pid_namespace_) || has_frame({"do_idle"}));
    }

    void on_sample(const PerfSample& tick, int cpu, EventSink& sink) {
        if (layout_.has_timer_id && doubled_timers_.is_double(tick.tid, cpu, tick.timer_id)) {
            return;
        }
        const std::optional<TickWalk> walk = readers_.take(cpu, tick, thinner_);
        const uint32_t count = walk ? walk->count : thinner_.count_next(weight_);
        if (count == 0) {
            return;
        }
        RawEvent event{.measured = {.type = &kDefaultEvent,
                                    .time_ns = tick.time_ns,
                                    .tid = tick.tid,
                                    .count = count},
                       .pid = tick.pid};
        event.measured.cpu_plus_one = cpu + 1;
        kernel_frames_.clear();
        for (ecap::ByteReader chain(tick.call_chain); !chain.at_end();) {
            if (const auto address = chain.u64(); address < PERF_CONTEXT_MAX) {
                kernel_frames_.push_back(address);
            }
        }
        event.stack.kernel_frames = kernel_frames_;
        const bool has_registers = tick.has_registers();
        const bool is_idle = !has_registers && is_idle_task(event.pid);
        if (is_idle && !has_frame({"handle_softirqs", "__do_softirq"})) {
            return;
        }
        const bool has_user_stack = has_registers && !is_inside_exec_or_exit(kernel_frames_);
        event.stack.ending = has_user_stack ? event.stack.ending : Ending::kNoUserStack;
        // Without BPF the timers cannot tell one name from another.
        if (scope_.name && !sink.is_of_target(event)) {
            return;
        }
        seen_ += count;
        std::string idle_name;
        if (is_idle && event.pid == 0 && !is_in_pid_namespace_) {
            // As the kernel names it. /proc has no entry for it.
            event.process_name = event.measured.thread_name = idle_name =
                fmt::format("swapper/{}", cpu);
        } else if (event.pid == 0 || event.pid == UINT32_MAX) {
            invisible_ += count;
            return;
        }
        StackCopy copy{.registers = tick.registers,
                       .address = tick.sp,
                       .bytes = std::as_bytes(std::span(tick.stack))};
        event.cgroup_id = tick.cgroup_id;
        if (has_user_stack) {
            event.stack.copy = &copy;
            event.stack.is_32_bit = tick.abi == PERF_SAMPLE_REGS_ABI_32;
            if (walk) {
                readers_.add_to(event.stack, copy, *walk);
            }
        } else {
            event.is_kernel_thread = !has_registers && is_kernel_thread(kernel_frames_);
        }
        sink.on_event(event);
    }

    bool is_kernel_thread(std::span<const uint64_t> kernel_frames) {
        return scope_.pids.empty() && !is_inside_exec_or_exit(kernel_frames);
    }

    const SamplingSettings& settings_;
    const Scope& scope_;
    PerfSample::Layout layout_;
    std::vector<int> tids_;
    LockedMemory& memory_;
    Poller& poller_;
    perf_event_attr attributes_;
    // Timers on threads have the first, and timers on whole CPUs the second.
    std::optional<FastTimer> fast_timer_;
    uint64_t second_period_ns_ = 0;
    std::vector<int> cpus_;
    SampleBuffers buffers_;
    std::atomic<uint32_t> weight_ = 1;
    TickThinner thinner_;
    TickReaders readers_;
    DoubledTimers doubled_timers_;
    Kallsyms kallsyms_;
    std::vector<uint64_t> kernel_frames_;
    uint64_t seen_ = 0;
    uint64_t invisible_ = 0;
    uint64_t lost_ = 0;
    uint64_t lost_in_all_ = 0;
    size_t peak_bytes_ = 0;
    bool is_in_pid_namespace_ = own_pid_namespace() != 0;
    bool is_cramped_ = false;
    bool was_throttled_ = false;
};

}  // namespace

size_t wanted_sample_buffer_bytes(const SamplingSettings& settings, size_t cpus) {
    // About a sixth of a second of samples.
    const size_t bytes =
        settings.map_sizes.contains("ring")
            ? settings.map_sizes.at("ring") / cpus
            : std::min(size_t{settings.frequency_hz} * kStackBytes / 6, kLargestBuffer);
    return std::bit_ceil(std::max(bytes, kSmallestBuffer));
}

std::vector<int> threads_to_follow(const Scope& scope, const Cpus& /*cpus*/) {
    std::vector<int> tids;
    for (const uint32_t pid : scope.pids) {
        std::ranges::copy(threads_of(pid), std::back_inserter(tids));
    }
    return scope.pids.empty() ? std::vector{kEveryTask} : tids;
}

std::vector<int> add_threads_of(const std::vector<Sighting>& processes, std::vector<int>& tids) {
    const std::set<int> known(tids.begin(), tids.end());
    std::vector<int> added;
    for (const Sighting& process : processes) {
        std::ranges::copy_if(threads_of(process.pid), std::back_inserter(added),
                             [&](int tid) { return !known.contains(tid); });
    }
    tids.insert(tids.end(), added.begin(), added.end());
    return added;
}

std::unique_ptr<LiveSource> make_perf_source(const SamplingSettings& settings, const Scope& scope,
                                             SampledRegisters registers,
                                             const ProcessEvents& events, const Cpus& cpus,
                                             LockedMemory& memory, Poller& poller) {
    return std::make_unique<PerfSource>(settings, scope, registers, events.tids(),
                                        cpus.online().front(), memory, poller);
}

}  // namespace erecord
