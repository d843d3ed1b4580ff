#include "record/wait_book.h"

#include <algorithm>

namespace erecord {

RawSample WaitBook::Stack::sample() const {
    const std::span<const __u64> all(words);
    return {&header, all.first(header.kernel_frames),
            all.subspan(header.kernel_frames, header.interpreter_words),
            all.last(header.user_frames)};
}

void WaitBook::keep(std::shared_ptr<Process> process, const RawSample& sample,
                    std::span<const UserFrame> user_frames, Ending ending) {
    Stack stack{std::move(process), *sample.header, {}, sample.copy == nullptr, period_};
    stack.header.type = RECORD_WALKED;
    stack.header.ending = static_cast<uint8_t>(ending);
    stack.header.user_frames = user_frames.size();
    // These frames are settled, so no rule of theirs can go stale.
    stack.header.rules_key = 0;
    for (const auto part : {sample.kernel_frames, sample.interpreter_words}) {
        stack.words.insert(stack.words.end(), part.begin(), part.end());
    }
    for (const UserFrame& frame : user_frames) {
        stack.words.push_back(frame.address);
    }
    stacks_.insert_or_assign(sample.header->stack_id, std::move(stack));
}

const WaitBook::Stack* WaitBook::find(uint64_t stack_id) const {
    const auto stack = stacks_.find(stack_id);
    return stack == stacks_.end() ? nullptr : &stack->second;
}

count WaitBook::book(const struct wait& wait, uint64_t end_ns) {
    if (const auto stack = stacks_.find(wait.key.stack_id); stack != stacks_.end()) {
        stack->second.needed_in_period = period_;
    }
    const count total = measure_wait(&wait, end_ns);
    const count before =
        std::exchange(booked_[{wait.key.tid, wait.since_ns}], {total, period_}).so_far;
    const auto growth = [&](__u64 count::*field) {
        return total.*field - std::min(total.*field, before.*field);
    };
    return {growth(&count::samples), total.last_ns, growth(&count::blocked_ns),
            growth(&count::runnable_ns)};
}

void WaitBook::end_period(bool ends_segment) {
    // A wait that ends as the period does is in neither its counts nor its open waits, so
    // everything is kept for one period more.
    std::erase_if(booked_, [this](const auto& entry) { return entry.second.period < period_; });
    std::erase_if(stacks_, [this](const auto& entry) {
        return !entry.second.is_reusable && entry.second.needed_in_period < period_;
    });
    if (ends_segment) {
        for (auto& [id, stack] : stacks_) {
            if (std::exchange(stack.is_reusable, false)) {
                stack.needed_in_period = period_;
            }
        }
    }
    ++period_;
}

}  // namespace erecord
