#include "record/source/bpf/waits/wait_rows.h"

#include "record/source/bpf/ring_records.h"
#include "record/source/bpf/waits/waits.h"

namespace erecord {
namespace {

using ecap::EndedBy;
using ecap::Queueing;

static_assert(static_cast<int>(EndedBy::kThread) == WAKER_THREAD &&
              static_cast<int>(EndedBy::kInterrupt) == WAKER_INTERRUPT);

Queueing queueing_of(const wait_key& key) {
    return key.queued_class == 0 ? Queueing::kNone
           : key.was_throttled   ? Queueing::kThrottled
                                 : Queueing::kRunQueue;
}

}  // namespace

void pass_on_time(const wait_key& key, const count& part, EventSink& sink) {
    RawCount time = to_count(key.thread, part, kWaitsMaker.type);
    time.measured.queueing = queueing_of(key);
    sink.on_count(time);
}

void pass_on_whole(const wait_key& key, const wait_sum& sum, bool has_ended, EventSink& sink) {
    const RawCount both = to_count(key.thread, sum.count, kWaitsMaker.type);
    if (key.blocked_class != 0) {
        RawEndedWaits blocked{.waiter = both,
                              .outcome = {.longest = {sum.blocked.length_ns, sum.blocked.start_ns},
                                          .length_class = key.blocked_class,
                                          .by = has_ended ? static_cast<EndedBy>(key.waker_kind)
                                                          : EndedBy::kNothingYet,
                                          .waker_tid = key.waker_tid,
                                          .waker_name = std::string(to_name(key.waker_name))},
                              .lock_address = key.lock & ~RUNTIME_LOCK,
                              .is_runtime_lock = (key.lock & RUNTIME_LOCK) != 0,
                              .waker_stack_id = key.waker_stack_id != 0
                                                    ? std::optional<uint64_t>(key.waker_stack_id)
                                                    : std::nullopt};
        if (key.queued_class != 0) {
            blocked.waiter.measured.values[WAIT_RUNNABLE_NS] = 0;
            blocked.waiter.measured.time_ns -= sum.queued.length_ns;
        }
        sink.on_ended(blocked);
    }
    if (key.queued_class != 0) {
        RawEndedWaits queued{
            .waiter = both,
            .outcome = {.longest = {sum.queued.length_ns, sum.queued.start_ns},
                        .length_class = key.queued_class,
                        .by = has_ended ? EndedBy::kUnknown : EndedBy::kNothingYet}};
        queued.waiter.measured.values[WAIT_BLOCKED_NS] = 0;
        queued.waiter.measured.queueing = queueing_of(key);
        sink.on_ended(queued);
    }
}

}  // namespace erecord
