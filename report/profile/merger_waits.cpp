// The part of Merger for waits: their causes, their lengths and their wakers.
#include <algorithm>
#include <numeric>

#include "report/profile/merger.h"

namespace ereport {
namespace {

using ecap::Queueing;
using ecap::Segment;

// An earlier release left it to the values: a thread that was never blocked was preempted.
Queueing queueing_of(const Segment::Sample& row, uint64_t blocked_ns, const ecap::Origin& origin) {
    return row.queueing == Queueing::kNone && blocked_ns == 0 && !origin.has_ended_waits
               ? Queueing::kRunQueue
               : row.queueing;
}

// A row's waits are of nearly one length, so its mean stands for all but the longest.
WaitSum at_least(uint64_t least_ns, const WaitSum& sum) {
    if (sum.total_ns / std::max<uint64_t>(sum.count, 1) >= least_ns) {
        return sum;
    }
    return sum.longest.length_ns >= least_ns ? WaitSum{1, sum.longest.length_ns, sum.longest}
                                             : WaitSum();
}

}  // namespace

uint32_t Merger::whole_sample_id(const Segment::Sample& row) {
    return intern({.user_stack = stack_id(row.user_stack),
                   .kernel_stack = stack_id(row.kernel_stack),
                   .interpreter_stack = stack_id(row.interpreter_stack),
                   .ending = narrow_ending(row.ending),
                   .interpreter_ending = narrow_ending(row.interpreter_ending)});
}

uint32_t Merger::place_id(const Segment::Sample& row) {
    ids_.tasks.resize(segment_->threads.size());
    uint32_t& task = ids_.tasks[row.thread];
    if (task == 0) {
        const Segment::Thread& thread = segment_->threads[row.thread];
        task = tasks_
                   .try_emplace({segment_->recording_id, segment_->processes[thread.process].serial,
                                 thread.tid},
                                tasks_.size() + 1)
                   .first->second;
    }
    RawWaits& waits = raw_.waits;
    const uint32_t id = waits.places.intern({task, whole_sample_id(row)});
    check_table_size(waits.places.size(), profile_.input_bytes);
    waits.blocked_at.resize(waits.places.size());
    return id;
}

uint32_t Merger::with_context(uint32_t sample, const WaitContext& context) {
    SampleKey key = raw_.samples[sample];
    key.context = detail_.cause ? raw_.waits.contexts.intern(context) : 0;
    return intern(key);
}

// A long time in a run queue has a cause of its own. The wait counts where it began.
void Merger::add_row_by_cause(const EventType& type, const Segment::Sample& row, uint32_t source,
                              uint64_t time_ns, const SplitWeight& weight) {
    const uint32_t sample = sample_id(series_of(type), row, source, time_ns);
    const uint32_t place = place_id(row);
    const uint64_t blocked_ns = weight.value(type.report, 0);
    const Queueing queueing = queueing_of(row, blocked_ns, segment_->origin);
    if (queueing == Queueing::kNone) {
        return add_weight(type, with_context(sample, {place}), weight);
    }
    const uint64_t blocked_count = blocked_ns != 0 ? weight.count : 0;
    add_weight(type, with_context(sample, {place}),
               SplitWeight::of(blocked_count, {blocked_ns, 0}));
    add_weight(type, with_context(sample, {place, 0, static_cast<uint32_t>(queueing)}),
               SplitWeight::of(weight.count - blocked_count, {0, weight.amount - blocked_ns}));
}

std::optional<Merger::Ended> Merger::read_ended(const Segment::EndedWait& row, uint32_t source) {
    const Filter& filter = options_.filter;
    const Segment& segment = *segment_;
    const ecap::LongestWait& longest = row.end.longest;
    const uint64_t start_ns = since_start(longest.start_ns);
    const uint64_t time_ns = since_start(row.waiter.time_ns);
    // A wait whose times are known counts whole wherever a part of it lies.
    const bool has_times = row.waiter.count == 1 && longest.length_ns != 0;
    if (has_times
            ? since_start(longest.start_ns + longest.length_ns) <= filter.from_ns.value_or(0) ||
                  start_ns >= filter.to_ns.value_or(UINT64_MAX)
            : !filter.keeps_time(time_ns)) {
        return std::nullopt;
    }
    const Queueing queueing = queueing_of(row.waiter, row.values.front(), segment.origin);
    Ended ended{.place = detail_.cause ? place_id(row.waiter) : 0,
                .is_blocked = queueing == Queueing::kNone,
                .all = {row.waiter.count,
                        std::reduce(row.values.begin(), row.values.end()),
                        {longest.length_ns, segment.origin.start_unix_ns + longest.start_ns}}};
    ended.kept = at_least(filter.min_wait_ns.value_or(0), ended.all);
    if (ended.kept.count == 0 && ended.kept.total_ns == 0) {
        return ended;
    }
    ended.queued_ns = std::min(row.values.back(), ended.kept.total_ns);
    const WaitContext context{ended.place,
                              detail_.lock || detail_.ended_waits ? stack_id(row.end.lock) : 0,
                              static_cast<uint32_t>(queueing)};
    const uint64_t at_ns =
        std::clamp(time_ns, filter.from_ns.value_or(0), filter.to_ns.value_or(UINT64_MAX) - 1);
    const Segment::Thread& waker = segment.threads[row.waker.thread];
    const bool has_waker_stack = waker.process != 0;
    if (wants(kWakerEvent) && has_waker_stack && ids_.keeps_thread[row.waker.thread]) {
        ended.as_wakeup =
            with_context(sample_id(ecap::kWakerSeries, row.waker, source, at_ns), context);
    }
    if (!ids_.keeps_thread[row.waiter.thread]) {
        return ended;
    }
    if (wants(kWaitEvent) && options_.takes_whole_waits()) {
        ended.as_time =
            with_context(sample_id(ecap::kWaitSeries, row.waiter, source, at_ns), context);
    }
    if (detail_.ended_waits) {
        const uint64_t apart_ns = detail_.wait_starts && longest.length_ns != 0 ? start_ns : 0;
        ended.key = {
            .waiter =
                with_context(sample_id(ecap::kWaitSeries, row.waiter, source, apart_ns), context),
            .waker = has_waker_stack ? sample_id(ecap::kWakerSeries, row.waker, source, 0) : 0,
            .whole_waker = has_waker_stack ? whole_sample_id(row.waker) : 0,
            .waker_name = profile_.texts.intern(waker.name),
            .waker_tid = waker.tid,
            .length_class = row.end.length_class,
            .by = static_cast<uint16_t>(row.end.by)};
    }
    return ended;
}

void Merger::add_ended(const Ended& ended) {
    RawWaits& waits = raw_.waits;
    const WaitSum& kept = ended.kept;
    if (ended.is_blocked) {
        waits.blocked_at[ended.place].add(ended.all);
    }
    if (ended.as_time != 0) {
        add_weight(kWaitEvent, ended.as_time,
                   SplitWeight::of(kept.count, {kept.total_ns - ended.queued_ns, ended.queued_ns}));
    }
    if (ended.as_wakeup != 0) {
        add_weight(kWakerEvent, ended.as_wakeup, SplitWeight::of(kept.count, {kept.total_ns, 0}));
    }
    if (ended.key.waiter != 0) {
        const uint32_t id = waits.ended.intern(ended.key);
        check_table_size(waits.ended.size(), profile_.input_bytes);
        waits.sum_of_ended.resize(waits.ended.size());
        waits.sum_of_ended[id].add(kept);
    }
}

void Merger::add_ended_waits(uint32_t source) {
    const Segment& segment = *segment_;
    // Each segment tells of those that go on, so only the latest may count.
    Unfinished& unfinished = unfinished_[segment.recording_id];
    const bool is_latest = segment.end_ns > unfinished.end_ns;
    if (is_latest) {
        unfinished = {segment.end_ns};
    }
    const auto add = [&](const Segment::EndedWait& row) {
        const bool goes_on = row.end.by == ecap::EndedBy::kNothingYet;
        const std::optional<Ended> ended =
            !goes_on || is_latest ? read_ended(row, source) : std::nullopt;
        if (ended && goes_on) {
            unfinished.rows.push_back(*ended);
        } else if (ended) {
            add_ended(*ended);
        }
    };
    std::ranges::for_each(segment.ended_waits, add);
    const Segment::Series& times = segment.series[ecap::kWaitSeries];
    for (size_t id = 0;
         !segment.origin.has_ended_waits && segment.ended_waits.empty() && id < times.rows.size();
         ++id) {
        add({.waiter = times.rows[id], .values = times.values_of(id)});
    }
}

}  // namespace ereport
