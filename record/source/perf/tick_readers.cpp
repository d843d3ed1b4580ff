#include "record/source/perf/tick_readers.h"

#include <fmt/format.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <numeric>

#include "format/base/error.h"
#include "record/system/clock.h"
#include "record/system/proc/procfs.h"
#include "record/system/shortage_watch.h"

namespace erecord {

TickReaders::TickReaders(const SampleBuffers& buffers, const PerfSample::Layout& layout,
                         const std::optional<FastTimer>& timer, const std::atomic<uint32_t>& weight,
                         uint32_t max_depth, Poller& poller)
    : buffers_(buffers),
      layout_(layout),
      timer_(timer),
      weight_(weight),
      max_depth_(max_depth),
      poller_(poller),
      plans_([this] { catch_up(); }) {}

void TickReaders::catch_up() {
    if (plans_.is_empty()) {
        // Programs that come and go should not start and end threads all the time.
        constexpr uint64_t kLingerNs = 2 * kSecond;
        if (has_any() && now_ns() > needed_ns_ + kLingerNs) {
            stop_readers();
        }
        return;
    }
    needed_ns_ = now_ns();
    try {
        start_readers();
        failure_.clear();
        are_real_time_ = readers_.empty() || readers_.begin()->second.is_real_time();
    } catch (const ecap::Error& error) {
        failure_ = error.what();
    } catch (const std::bad_alloc&) {
        note_shortage(ENOMEM);
        failure_ = "no memory for a thread on each CPU";
    }
}

void TickReaders::start_readers() {
    if (!doorbell_) {
        if (!is_proc_of_own_namespace()) {
            throw ecap::Error("/proc belongs to another pid namespace");
        }
        ecap::UniqueFd doorbell(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
        if (!doorbell) {
            throw ecap::system_error("cannot create an eventfd", errno);
        }
        tables_.emplace(max_depth_);
        poller_.watch(doorbell.get());
        doorbell_ = std::move(doorbell);
    }
    const TickReader::Shared shared{plans_, *tables_, layout_, weight_, doorbell_.get()};
    for (const auto& [cpu, buffer] : buffers_) {
        if (const auto known = readers_.find(cpu); known != readers_.end()) {
            known->second.listen();
        } else {
            readers_.try_emplace(cpu, shared, cpu, *buffer, TickThinner(timer_));
            poller_.unwatch(buffer->fd());
            poller_.poll_for_signals(true);
        }
    }
}

void TickReaders::stop_readers() {
    for (const auto& [cpu, buffer] : buffers_) {
        if (readers_.erase(cpu) != 0) {
            poller_.watch(buffer->fd());
        }
    }
    poller_.poll_for_signals(false);
}

std::optional<TickWalk> TickReaders::take(int cpu, const PerfSample& tick, TickThinner& thinner) {
    if ((plans_.is_empty() && !has_any()) || !tick.has_registers()) {
        return std::nullopt;
    }
    const auto reader = readers_.find(cpu);
    if (const TickWalk* walk =
            reader != readers_.end() ? reader->second.take(tick.time_ns) : nullptr) {
        return *walk;
    }
    const std::optional<WalkPlans::Plan> plan = plans_.find(tick.pid);
    if (!plan || tick.time_ns < plan->known_since_ns) {
        return std::nullopt;
    }
    return TickWalk{.count = thinner.count_next(weight_), .miss = Miss::kRanOn};
}

void TickReaders::add_to(RawStack& stack, StackCopy& copy, const TickWalk& walk) {
    ++ticks_by_miss_[static_cast<size_t>(walk.miss)];
    stack.was_interpreter_walked = true;
    stack.plan_serial = walk.plan_serial;
    stack.interpreter_ending =
        walk.miss == Miss::kNone ? static_cast<Ending>(walk.ending) : Ending::kStackNotCopied;
    stack.interpreter_words = walk.interpreter_words;
    stack.memory_words = walk.memory_words;
    stack.quiet_until_ns = walk.flags & SAMPLE_BEGINS_PAUSE ? END_OF_PAUSE_NS(walk.time_ns) : 0;
    if (!walk.root_words.empty()) {
        joined_stack_.assign(copy.bytes.begin(),
                             copy.bytes.begin() + (walk.gap_address - copy.address));
        const auto root = std::as_bytes(walk.root_words);
        joined_stack_.insert(joined_stack_.end(), root.begin(), root.end());
        copy.bytes = joined_stack_;
        copy.gap_address = walk.gap_address;
        copy.gap_bytes = walk.gap_end - walk.gap_address;
    }
}

bool TickReaders::is_often(Miss miss) const {
    constexpr uint64_t kFewestTicks = 10;
    constexpr uint64_t kOneIn = 10;
    const uint64_t ticks = ticks_by_miss_[static_cast<size_t>(miss)];
    return ticks >= kFewestTicks &&
           ticks * kOneIn > std::reduce(ticks_by_miss_.begin(), ticks_by_miss_.end());
}

void TickReaders::add_warnings(std::vector<std::string>& warnings) const {
    const auto warn = [&](std::string_view cause, std::string_view cure) {
        warnings.push_back(fmt::format(
            "{}, so some stacks lack their interpreter's frames and are marked [incomplete]; {}",
            cause, cure));
    };
    constexpr std::string_view kUseBpf = "the BPF backend has them";
    if (!failure_.empty()) {
        warn(failure_, kUseBpf);
    } else if (is_often(Miss::kRanOn)) {
        warn(
            "threads ran on before the perf backend could read them",
            are_real_time_ ? kUseBpf : "allow a real-time priority (ulimit -r 1, or CAP_SYS_NICE)");
    }
    if (is_often(Miss::kUnreadable)) {
        if (::access("/proc/self/schedstat", R_OK) == 0) {
            warn("no permission to read a runtime's memory",
                 "run as root, or add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
        } else {
            warn("this kernel has no /proc/PID/schedstat", kUseBpf);
        }
    }
    if (is_often(Miss::kNoThreadPointer)) {
        warn("the perf backend cannot find a thread's own variables", kUseBpf);
    }
    if (is_often(Miss::kTooSlow)) {
        warn("the perf backend had no time to read all stacks", "lower -F or --max-depth");
    }
}

}  // namespace erecord
