#include "record/pipeline/pipeline.h"

#include <malloc.h>

#include <utility>

#include "record/model/placed_event.h"
#include "record/model/resolved_event.h"
#include "record/system/shortage_watch.h"

namespace erecord {

namespace {

constexpr size_t kBurstOfProcesses = 200;

}  // namespace

Pipeline::Pipeline(const Settings& settings, EventSource& source, ProcessFeed& feed, Host& host,
                   SourceWalker* walker)
    : source_(source),
      host_(host),
      binaries_(host),
      aggregator_(settings.start_ns, settings.keeps_times, walker && walker->prober()),
      resolver_(settings.stack, source, host, binaries_, walker, aggregator_, settings.start_ns),
      placer_(settings.process, host, feed, binaries_, resolver_, settings.start_ns),
      period_start_ns_(settings.start_ns) {}

void Pipeline::on_event(const RawEvent& event) {
    if (aggregator_.admit(event.measured)) {
        const PlacedEvent placed = placer_.place(event);
        const ResolvedEvent resolved = resolver_.resolve(placed);
        aggregator_.add(resolved);
    }
}

void Pipeline::on_count(const RawCount& count) {
    placer_.catch_up_to(count.measured.time_ns);
    const bool is_defined = resolver_.renew(count.stack_id);
    // A block's release may come before the next period ends.
    if (!is_defined && may_postpone_ && count.measured.block_id == 0) {
        // Another CPU may have defined it just as the next period began.
        early_counts_.push_back({count, std::string(count.measured.thread_name)});
    } else if (aggregator_.admit(count.measured)) {
        carry_over(count.stack_id);
        aggregator_.add(resolver_.resolve(count));
    }
}

void Pipeline::on_ended(const RawEndedWaits& ended) {
    const Measurement& measured = ended.waiter.measured;
    const bool has_waker = !ended.waker_stack_id || resolver_.renew(*ended.waker_stack_id);
    if ((!resolver_.renew(ended.waiter.stack_id) || !has_waker) && may_postpone_) {
        early_ends_.push_back({ended, std::string(measured.thread_name)});
    } else if (aggregator_.admit(measured)) {
        carry_over(ended.waiter.stack_id);
        if (ended.waker_stack_id) {
            carry_over(*ended.waker_stack_id);
        }
        aggregator_.add(resolver_.resolve(ended));
    }
}

void Pipeline::carry_over(uint64_t stack_id) {
    if (const std::optional<ResolvedEvent> earlier = resolver_.carry_over(stack_id)) {
        aggregator_.add(*earlier);
    }
}

void Pipeline::drain() {
    placer_.begin_drain();
    source_.drain(*this);
    placer_.end_drain();
    resolver_.catch_up();
}

void Pipeline::end_period(ecap::pb::Chunk& chunk, bool ends_segment) {
    const uint64_t end_ns = host_.now_ns();
    auto postponed = std::exchange(early_counts_, {});
    auto postponed_ends = std::exchange(early_ends_, {});
    may_postpone_ = !ends_segment;
    source_.end_period(*this, ends_segment);
    may_postpone_ = false;
    for (auto& [count, thread_name] : postponed) {
        count.measured.thread_name = thread_name;
        on_count(count);
    }
    for (auto& [ended, thread_name] : postponed_ends) {
        ended.waiter.measured.thread_name = thread_name;
        on_ended(ended);
    }

    resolver_.end_period(period_start_ns_, ends_segment);
    residents_.read(placer_.processes(), host_, aggregator_);
    aggregator_.end_period(chunk, ends_segment);
    if (ends_segment) {
        residents_.end_segment();
    }
    const size_t forgotten = placer_.end_period(period_start_ns_, end_ns);
    period_start_ns_ = end_ns;
    // Or else the heap would stay as large as the worst burst has left it.
    if (ends_segment || forgotten >= kBurstOfProcesses) {
        ::malloc_trim(0);
    }
}

bool Pipeline::wants_new_segment() const {
    return aggregator_.wants_new_segment() || resolver_.wants_new_segment();
}

std::vector<std::string> Pipeline::warnings() const {
    std::vector<std::string> warnings;
    add_shortage_warnings(warnings);
    binaries_.add_warnings(warnings);
    resolver_.add_warnings(warnings);
    if (gaps() != 0) {
        warnings.emplace_back(
            "some process events were missed, as the recorder fell behind or CPUs changed; stacks "
            "that depend on them are marked [incomplete]");
    }
    aggregator_.add_warnings(warnings);
    return warnings;
}

}  // namespace erecord
