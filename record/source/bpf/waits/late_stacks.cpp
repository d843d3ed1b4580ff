#include "record/source/bpf/waits/late_stacks.h"

#include <algorithm>
#include <utility>

#include "record/system/clock.h"

namespace erecord {
namespace {

constexpr uint64_t kShortestPauseNs = 80 * kMillisecond;
// Until the first is passed over.
constexpr uint64_t kIdlePauseNs = 250 * kMillisecond;
// Looking takes time by the number of threads, and is kept to a hundredth of a CPU.
constexpr uint64_t kPausePerCost = 100;

}  // namespace

void LateStacks::look(uint64_t passed_over, EventSink& sink) {
    const uint64_t now = now_ns();
    if (now < next_look_ns_) {
        return;
    }
    if (std::exchange(passed_over_, passed_over) == passed_over) {
        next_look_ns_ = now + (passed_over == 0 ? kIdlePauseNs : kShortestPauseNs);
        return;
    }
    const uint64_t cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    std::map<uint32_t, uint64_t> wanted;
    for (const auto& [key, thread] : drainer_.read<__u32, waiter>(waiters_, false)) {
        const struct wait& wait = thread.wait;
        if (wait.weight != 0 && wait.key.thread.lacks_stack && wait.woken_ns == 0 &&
            !taken_.contains(wait.seal)) {
            // It may be the last that was passed over, and too young to tell.
            passed_over_ = 0;
            if (wait.since_ns + LONG_WAIT_NS <= now) {
                wanted[key] = wait.seal;
            }
        }
    }
    if (!wanted.empty()) {
        for (const auto& [key, stack] : take_late_stacks(sleepers_, waiters_, wanted, sink)) {
            taken_[wanted[key]] = {stack};
        }
    }
    next_look_ns_ = now + std::clamp(kPausePerCost * (now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns),
                                     kShortestPauseNs, kSecond);
}

void LateStacks::complete(struct wait& wait) {
    if (const auto found = taken_.find(wait.seal); found != taken_.end()) {
        wait.key.thread.stack_id = found->second.stack_id;
        wait.key.thread.lacks_stack = false;
        wait.key.lock = found->second.lock;
        found->second.idle_periods = 0;
    }
}

// A wait that goes on is completed in each period.
void LateStacks::end_period() {
    for (auto entry = taken_.begin(); entry != taken_.end();) {
        entry = ++entry->second.idle_periods > 2 ? taken_.erase(entry) : std::next(entry);
    }
}

}  // namespace erecord
