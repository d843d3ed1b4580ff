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

Aggregator::Aggregator(uint64_t start_ns, bool keeps_times)
    : start_ns_(start_ns),
      keeps_times_(keeps_times),
      tables_(std::make_unique<SegmentTables>(start_ns)) {}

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

void Aggregator::add(const ResolvedEvent& event) {
    const uint32_t process = tables_->process_id(event.process);
    tables_->note_runtimes(process, event.process.runtimes);
    tables_->note_mappings(process, event.user_frames);
    const StoredStack stack{process,
                            {.user = tables_->stack_id(event.user_frames),
                             .kernel = tables_->stack_id(event.kernel_frames),
                             .interpreter = tables_->stack_id(event.interpreter_frames),
                             .ending = stored(event.ending),
                             .interpreter_ending = stored(event.interpreter_ending)}};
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
    StoredStack stack = numbered_.at(*count.stack_number);
    ecap::RowStacks& stacks = stack.stacks;
    if (count.lacks_stack) {
        stacks = {.ending = stored(Ending::kStackNotCopied)};
    } else if (!count.replaced.empty()) {
        const uint32_t cut = tables_->cut_before(stacks.user, count.replaced);
        if (std::exchange(stacks.user, cut) != cut) {
            stacks.ending = stored(Ending::kMappingChanged);
        }
    }
    add_row(count.measured, stack, true);
}

void Aggregator::add_row(const Measurement& measured, const StoredStack& stack,
                         bool was_walked_in_kernel) {
    const EventType& type = *measured.type;
    tables_->add(type,
                 {.time_ns = keeps_times_ ? std::max(measured.time_ns, start_ns_) - start_ns_ : 0,
                  .thread = tables_->thread_id(stack.process, measured.tid, measured.thread_name),
                  .stacks = stack.stacks,
                  .count = measured.count,
                  .cpu_plus_one = measured.cpu_plus_one,
                  .values = measured.values});
    for (const uint64_t value : measured.values) {
        totals_.amounts[series_of(type)] += value;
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
    } else {
        has_lost_[series_of(*measured.type)] = true;
    }
}

void Aggregator::end_period(ecap::pb::Chunk& chunk, bool ends_segment) {
    tables_->flush(chunk);
    if (ends_segment) {
        tables_ = std::make_unique<SegmentTables>(start_ns_);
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
