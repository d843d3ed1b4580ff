#include "record/aggregate/aggregator.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "format/base/shortage.h"
#include "format/capture.pb.h"
#include "record/model/ending.h"
#include "record/model/event_types.h"
#include "record/system/reserves.h"

namespace erecord {

namespace {

constexpr uint8_t stored(Ending ending) {
    return static_cast<uint8_t>(ending);
}
static_assert(stored(Ending::kStackSwitch) == ecap::pb::STACK_SWITCH);

}  // namespace

void AggregateTotals::add_losses(std::vector<ecap::Loss>& losses) const {
    losses.push_back({"too_many_stacks", lost_to_full_segment, "a lower -F or --max-depth"});
    if (lost_to_memory != 0) {
        losses.push_back({"out_of_memory", lost_to_memory, ecap::cure_for_shortage(ENOMEM)});
    }
    losses.push_back({"stack_undefined", lost_undefined, "--unwind recorder"});
}

void AggregateTotals::add_notes(const EventCatalog& events,
                                std::vector<ecap::RunningNote>& notes) const {
    for (const EventType* type : events.all()) {
        if (const uint64_t lost = without_room[series_of(*type)]) {
            notes.push_back(
                {std::string(type->name), "no_room", lost,
                 std::string(is_counter(*type) ? "a lower -F" : "a larger --alloc-interval") +
                     ", a lower --max-depth, or more memory"});
        }
    }
}

Aggregator::Aggregator(uint64_t start_ns, bool keeps_times, bool holds_blocks)
    : start_ns_(start_ns),
      keeps_times_(keeps_times),
      holds_blocks_(holds_blocks),
      tables_(std::make_unique<SegmentTables>(start_ns, holds_blocks)),
      blocks_(keeps_times) {}

bool Aggregator::admit(const Measurement& measured) {
    if (tables_->is_full()) {
        lose(measured, totals_.lost_to_full_segment);
    } else if (is_short_of_memory()) {
        lose(measured, totals_.lost_to_memory);
    } else {
        return true;
    }
    return false;
}

uint32_t Aggregator::process_row(const ProcessDescription& process) {
    if (tables_->is_full() || is_short_of_memory()) {
        return 0;
    }
    const uint32_t id = tables_->process_id(process);
    tables_->note_runtimes(id, process.runtimes);
    return id;
}

void Aggregator::apply(BlockChange change) {
    change.time_ns = since_start(change.time_ns);
    blocks_.apply(change);
}

void Aggregator::add(const ResolvedEvent& event) {
    const uint32_t process = tables_->process_id(event.process);
    tables_->note_runtimes(process, event.process.runtimes);
    tables_->note_mappings(process, event.user_frames);
    const StoredStack stack{process,
                            {.user = tables_->stack_id(event.user_frames),
                             .kernel = tables_->stack_id(event.kernel_frames),
                             .interpreter = tables_->stack_id(event.interpreter_frames),
                             .ending = stored(event.ending),
                             .interpreter_ending = stored(event.interpreter_ending)},
                            tables_->labels_id(event.labels)};
    if (event.stack_number) {
        numbered_.resize(std::max<size_t>(numbered_.size(), *event.stack_number + 1));
        numbered_[*event.stack_number] = stack;
    }
    if (!event.is_unfinished) {
        add_row(event.measured, stack, event.was_walked_in_kernel);
    }
}

void Aggregator::add(const ResolvedCount& count) {
    if (!count.stack_number) {
        return lose(count.measured, totals_.lost_undefined);
    }
    add_row(count.measured, stack_of(count), true);
}

// Its time has come as a count too, which tells of any loss.
void Aggregator::add(const ResolvedEndedWaits& ended) {
    if (!ended.waiter.stack_number) {
        return;
    }
    const WaitOutcome& outcome = ended.outcome;
    ecap::EndedWaitRow row{
        .waiter = row_of(ended.waiter.measured, stack_of(ended.waiter)),
        .end = {.longest = {outcome.longest.length_ns, since_start(outcome.longest.start_ns)},
                .lock = ended.lock.module ? tables_->stack_id({&ended.lock, 1}) : 0,
                .length_class = outcome.length_class,
                .by = outcome.by}};
    if (outcome.by == ecap::EndedBy::kThread) {
        const StoredStack waker =
            ended.waker && ended.waker->stack_number ? stack_of(*ended.waker) : StoredStack();
        row.waker = {.thread = tables_->thread_id(waker.process, outcome.waker_tid,
                                                  outcome.waker_name, waker.labels),
                     .stacks = waker.stacks};
    }
    tables_->add(row);
}

Aggregator::StoredStack Aggregator::stack_of(const ResolvedCount& count) {
    StoredStack stack = numbered_.at(count.stack_number.value_or(0));
    ecap::RowStacks& stacks = stack.stacks;
    if (count.lacks_stack) {
        stacks = {.ending = stored(Ending::kStackNotCopied)};
        stack.labels = 0;
    } else if (!count.replaced.empty()) {
        const uint32_t cut = tables_->cut_before(stacks.user, count.replaced);
        if (std::exchange(stacks.user, cut) != cut) {
            stacks.ending = stored(Ending::kMappingChanged);
        }
    }
    return stack;
}

ecap::SeriesRow Aggregator::row_of(const Measurement& measured, const StoredStack& stack) {
    return {.time_ns = keeps_times_ ? since_start(measured.time_ns) : 0,
            .thread =
                tables_->thread_id(stack.process, measured.tid, measured.thread_name, stack.labels),
            .stacks = stack.stacks,
            .count = measured.count,
            .cpu_plus_one = measured.cpu_plus_one,
            .values = measured.values,
            .queueing = measured.queueing};
}

void Aggregator::add_row(const Measurement& measured, const StoredStack& stack,
                         bool was_walked_in_kernel) {
    const EventType& type = *measured.type;
    ecap::SeriesRow row = row_of(measured, stack);
    if (!is_held(type)) {
        tables_->add(type, row);
    }
    if (measured.block_id != 0) {
        row.time_ns = since_start(measured.time_ns);
        blocks_.add(measured.block_id, row, measured.awaits_confirmation);
    }
    for (size_t value = 0; value < type.report.used_values().size(); ++value) {
        totals_.amounts[series_of(type)] += measured.values[value];
    }
    if (type.counts_as_samples) {
        (was_walked_in_kernel ? totals_.unwound_in_kernel : totals_.unwound_in_recorder) +=
            measured.count;
        const uint8_t worst = std::max(stack.stacks.ending, stack.stacks.interpreter_ending);
        totals_.complete += worst < stored(Ending::kTruncated) ? measured.count : 0;
        totals_.truncated += worst == stored(Ending::kTruncated) ? measured.count : 0;
    }
}

void Aggregator::lose(const Measurement& measured, uint64_t& samples) {
    if (measured.type->counts_as_samples) {
        samples += measured.count;
    } else if (is_counter(*measured.type)) {
        totals_.without_room[series_of(*measured.type)] += measured.count;
    } else if (measured.type->report.scale == EventScale::kEstimated) {
        ++totals_.without_room[series_of(*measured.type)];
    } else {
        has_lost_[series_of(source_of(*measured.type))] = true;
    }
}

void Aggregator::end_period(ecap::pb::Chunk& chunk, bool ends_segment) {
    blocks_.settle(*tables_);
    tables_->flush(chunk);
    blocks_.flush(chunk);
    totals_.amounts[ecap::kHeldSeries] = blocks_.never_freed_bytes();
    if (ends_segment) {
        const auto ended =
            std::exchange(tables_, std::make_unique<SegmentTables>(start_ns_, holds_blocks_));
        const bool has_room =
            !is_short_of_memory() && ended->estimate_bytes() <= affordable_chunk_bytes();
        totals_.without_room[ecap::kHeldSeries] += blocks_.carry(*ended, *tables_, has_room);
        numbered_ = decltype(numbered_)();
    }
}

bool Aggregator::wants_new_segment() const {
    return tables_->is_large() || is_short_of_memory() ||
           tables_->estimate_bytes() > affordable_chunk_bytes();
}

void Aggregator::add_warnings(std::vector<std::string>& warnings) const {
    for (const EventType& type : kEventTypes) {
        if (has_lost_[series_of(type)]) {
            warnings.emplace_back(type.loss_warning);
        }
    }
}

}  // namespace erecord
