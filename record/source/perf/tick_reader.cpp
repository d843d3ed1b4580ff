#include "record/source/perf/tick_reader.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "format/base/error.h"
#include "record/system/clock.h"

namespace erecord {
namespace {

constexpr size_t kThreadStackBytes = 256 << 10;
constexpr size_t kMostWalks = 512;
constexpr size_t kLeastQueueWords = 32 << 10;
constexpr int kMostCpus = 8192;

// A real-time reader may have to wait for a system call to end, but hardly for longer than this.
constexpr uint64_t kLongestDelayNs = 5 * kMillisecond;
// A scheduler that switches at once books no wait for the reader, or under lazy preemption the way
// out of the interrupt.
constexpr uint64_t kLongestSwitchNs = 10'000;

// Walks take at most one part in so many of a CPU's time, after a burst.
constexpr uint64_t kTimePerWalkTime = 3;
constexpr uint64_t kBurstNs = 20 * kMillisecond;

void ask_to_preempt() {
    const sched_param lowest{.sched_priority = 1};
    if (::sched_setscheduler(0, SCHED_FIFO, &lowest) == 0) {
        return;
    }
    // From Linux 6.12 on, a thread with a shorter slice preempts as it wakes. glibc lacks the
    // struct.
    struct {
        uint32_t size = 48;
        uint32_t policy = SCHED_OTHER;
        uint64_t flags = 0;
        int32_t nice = ::getpriority(PRIO_PROCESS, 0);
        uint32_t priority = 0;
        uint64_t slice_ns = 100'000;
        uint64_t deadline_and_period[2] = {};
    } attributes;
    ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// Or else its files would take the descriptors that the main thread has set aside.
void keep_only_descriptor(int kept) {
    if (::close_range(kept + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0) {
        ::close_range(0, kept - 1, 0);
    }
}

}  // namespace

TickReader::TickReader(const Shared& shared, int cpu, const PerfBuffer& buffer,
                       const TickThinner& thinner)
    : shared_(shared),
      cpu_(cpu),
      buffer_(buffer),
      queue_(kMostWalks,
             std::max(kLeastQueueWords, size_t{4} * shared.tables.config.word_capacity)),
      thinner_(thinner),
      walker_(shared.tables) {
    unwrapped_.reserve(UINT16_MAX);
    pthread_attr_t attributes;
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, kThreadStackBytes);
    const auto start = [](void* self) -> void* {
        static_cast<TickReader*>(self)->run();
        return nullptr;
    };
    sigset_t before;
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = ::pthread_create(&thread_, &attributes, start, this);
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    ::pthread_attr_destroy(&attributes);
    if (error != 0) {
        throw ecap::system_error("cannot start a thread", error);
    }
    tid_.wait(0);
    listen();
}

TickReader::~TickReader() {
    for (const ecap::UniqueFd& event : buffer_.events()) {
        ::fcntl(event.get(), F_SETFL, 0);
    }
    is_ending_ = true;
    // A real-time target may never let it run on its own CPU.
    std::array<cpu_set_t, kMostCpus / CPU_SETSIZE> own{};
    ::sched_getaffinity(0, sizeof(own), own.data());
    ::pthread_setaffinity_np(thread_, sizeof(own), own.data());
    ::pthread_kill(thread_, SIGIO);
    ::pthread_join(thread_, nullptr);
}

// Unlike the buffer's watermark, this can be asked for late, and holds for inherited timers too.
void TickReader::listen() {
    const f_owner_ex owner{.type = F_OWNER_TID, .pid = tid_};
    for (; events_listened_to_ < buffer_.events().size(); ++events_listened_to_) {
        const int event = buffer_.events()[events_listened_to_].get();
        if (::fcntl(event, F_SETOWN_EX, &owner) == 0) {
            ::fcntl(event, F_SETFL, O_ASYNC);
        }
    }
}

// Its policy may have been changed from outside.
bool TickReader::is_real_time() const {
    return ::sched_getscheduler(tid_) == SCHED_FIFO;
}

void TickReader::move_to_cpu() const {
    std::array<cpu_set_t, kMostCpus / CPU_SETSIZE> only{};
    CPU_SET_S(cpu_, sizeof(only), only.data());
    ::sched_setaffinity(0, sizeof(only), only.data());
}

void TickReader::run() {
    keep_only_descriptor(shared_.doorbell);
    ask_to_preempt();
    tid_ = ::gettid();
    tid_.notify_one();
    Watch watch{ecap::UniqueFd(::open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC))};
    sigset_t ticks;
    ::sigemptyset(&ticks);
    ::sigaddset(&ticks, SIGIO);
    for (uint64_t last_ns = 0; !is_ending_;) {
        // It is moved away when its CPU goes offline, or a cpuset changes.
        if (::sched_getcpu() != cpu_ || last_ns == 0) {
            move_to_cpu();
        }
        watch.before = Schedule::read(watch.own_schedule);
        watch.asleep_ns = now_ns();
        ::sigwaitinfo(&ticks, nullptr);
        const PerfSample tick(buffer_.peek_at_last(PERF_RECORD_SAMPLE, unwrapped_), shared_.layout);
        // A record that was drained meanwhile may have been overwritten.
        if (tick.time_ns > last_ns && tick.time_ns <= now_ns()) {
            last_ns = tick.time_ns;
            on_tick(tick, watch);
        }
    }
}

void TickReader::on_tick(const PerfSample& tick, Watch& watch) {
    const std::optional<WalkPlans::Plan> plan = shared_.plans.find(tick.pid);
    if (!plan || tick.abi != PERF_SAMPLE_REGS_ABI_64) {
        return queue_.pass(tick.time_ns);
    }
    TickWalk result{.time_ns = tick.time_ns,
                    .plan_serial = plan->serial,
                    .count = thinner_.count_next(shared_.weight)};
    const uint64_t start_ns = now_ns();
    if (result.count != 0 && rested_ns_ > start_ns + kTimePerWalkTime * kBurstNs) {
        result.miss = Miss::kTooSlow;
    } else if (result.count != 0) {
        result.miss = walk(*plan, tick, watch, result);
        rested_ns_ = std::max(rested_ns_, start_ns) + kTimePerWalkTime * (now_ns() - start_ns);
    }
    if (!queue_.push(result)) {
        queue_.push({.time_ns = tick.time_ns, .count = result.count, .miss = Miss::kTooSlow});
    } else if (result.count != 0 && result.miss == Miss::kNone) {
        walker_.keep_findings();
    }
    if (result.flags & SAMPLE_URGENT || queue_.is_filling()) {
        ::eventfd_write(shared_.doorbell, 1);
    }
}

Miss TickReader::walk(const WalkPlans::Plan& plan, const PerfSample& tick, Watch& watch,
                      TickWalk& result) {
    PreemptedThread& target = watch.target;
    if (!target.turn_to(tick)) {
        return Miss::kUnreadable;
    }
    // The reader was asleep at the tick, and has had the CPU since it woke.
    const Schedule own = Schedule::read(watch.own_schedule);
    const bool was_prompt = own.queued_ns - watch.before.queued_ns <= kLongestSwitchNs;
    const bool has_priority = is_real_time();
    if (tick.time_ns < watch.asleep_ns || own.turns != watch.before.turns + 1 ||
        now_ns() > tick.time_ns + kLongestDelayNs || !(was_prompt || has_priority)) {
        return Miss::kRanOn;
    }
    const sample_header* walked = walker_.walk(plan, tick, target);
    const std::span<const uint64_t> root = walker_.copy_root_of_stack(tick, target);
    const std::optional<PreemptedThread::Status> status = target.confirm_standstill(cpu_);
    if (!status || ::sched_getcpu() != cpu_) {
        return Miss::kRanOn;
    }
    // Any two of the three. A system call may write to the stack, or keep the CPU for a while.
    const bool has_outranked = has_priority && !status->is_real_time;
    if (!(has_outranked && was_prompt) &&
        !((has_outranked || was_prompt) && target.has_stack_of(tick))) {
        return Miss::kRanOn;
    }
    if (!walked) {
        return Miss::kTooSlow;
    }
    if (walked->interpreter_words == 0 && target.thread_pointer() == 0) {
        return Miss::kNoThreadPointer;
    }
    const auto* words = reinterpret_cast<const uint64_t*>(walked + 1);
    result.flags = walked->flags;
    result.ending = walked->interpreter_ending;
    result.interpreter_words = {words, walked->interpreter_words};
    result.memory_words = {words + walked->interpreter_words, walked->memory_words};
    result.root_words = root;
    result.gap_address = walker_.found().gap_address;
    result.gap_end = walker_.found().gap_end;
    return Miss::kNone;
}

}  // namespace erecord
