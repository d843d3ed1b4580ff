#include "record/stack/stack_ids.h"

#include <utility>

#include "record/process/binary.h"
#include "record/stack/process_state.h"

namespace erecord {

std::optional<uint32_t> StackIds::define(const PlacedEvent& event) {
    const auto number = static_cast<uint32_t>(definitions_.size());
    const Definition definition{event.process, event.measured.time_ns, event.stack.rules_key,
                                number};
    return definitions_.try_emplace(*event.stack_id, definition).second ? std::optional(number)
                                                                        : std::nullopt;
}

void StackIds::keep(const PlacedEvent& event, std::span<const UserFrame> user_frames,
                    std::span<const RuntimeFrame> runtime_frames, Ending ending) {
    const RawStack& stack = event.stack;
    std::vector<uint64_t> words(stack.kernel_frames.begin(), stack.kernel_frames.end());
    words.insert(words.end(), stack.interpreter_words.begin(), stack.interpreter_words.end());
    words.insert(words.end(), stack.label_words.begin(), stack.label_words.end());
    for (const UserFrame& frame : user_frames) {
        words.push_back(frame.address);
    }
    Kept& kept = kept_[*event.stack_id] = {{event, {runtime_frames.begin(), runtime_frames.end()}},
                                           std::string(event.process_name),
                                           std::move(words),
                                           stack.copy == nullptr,
                                           period_};
    kept.event.process_name = kept.process_name;
    kept.event.measured.thread_name = {};
    kept.event.is_first = false;
    RawStack& settled = kept.event.stack;
    const std::span<const uint64_t> all(kept.words);
    settled.kernel_frames = all.first(stack.kernel_frames.size());
    settled.interpreter_words =
        all.subspan(stack.kernel_frames.size(), stack.interpreter_words.size());
    settled.label_words = all.subspan(stack.kernel_frames.size() + stack.interpreter_words.size(),
                                      stack.label_words.size());
    settled.user_frames = all.last(user_frames.size());
    settled.memory_words = {};
    settled.ending = ending;
    settled.copy = nullptr;
    // No rule of its frames can go stale any more.
    settled.rules_key = 0;
}

std::vector<const NamedFrame*> StackIds::names_in_use() const {
    std::vector<const NamedFrame*> names;
    for (const auto& [id, kept] : kept_) {
        for (const RuntimeFrame& frame : kept.runtime_frames) {
            if (frame.name) {
                names.push_back(frame.name);
            }
        }
    }
    return names;
}

bool StackIds::renew(uint64_t stack_id) {
    if (const auto kept = kept_.find(stack_id); kept != kept_.end()) {
        kept->second.needed_in_period = period_;
        return true;
    }
    return definitions_.contains(stack_id);
}

const StackIds::LeftOver* StackIds::left_over(uint64_t stack_id) const {
    const auto kept = kept_.find(stack_id);
    return kept != kept_.end() && !definitions_.contains(stack_id) ? &kept->second : nullptr;
}

ResolvedCount StackIds::resolve(const RawCount& count) const {
    ResolvedCount resolved{.measured = count.measured, .lacks_stack = count.lacks_stack};
    const auto found = definitions_.find(count.stack_id);
    if (found == definitions_.end()) {
        return resolved;
    }
    const Definition& definition = found->second;
    resolved.stack_number = definition.number;
    definition.process->has_run = true;
    // Code that was replaced after the stack was defined may have run under the same ID.
    if (state_of(*definition.process).upload.may_be_stale(definition.rules_key)) {
        const auto ended = definition.process->space.past().ended_between(definition.time_ns,
                                                                          count.measured.time_ns);
        resolved.replaced.assign(ended.begin(), ended.end());
    }
    return resolved;
}

const Process* StackIds::process_of(uint64_t stack_id) const {
    const auto found = definitions_.find(stack_id);
    return found != definitions_.end() ? found->second.process.get() : nullptr;
}

void StackIds::end_period(bool ends_segment) {
    // An event that ends as the period does is in neither its counts nor those that go on, so
    // everything is kept for one period more.
    std::erase_if(kept_, [this](const auto& entry) {
        return !entry.second.is_reusable && entry.second.needed_in_period < period_;
    });
    if (ends_segment) {
        definitions_ = decltype(definitions_)();
        for (auto& [id, kept] : kept_) {
            if (std::exchange(kept.is_reusable, false)) {
                kept.needed_in_period = period_;
            }
        }
    }
    ++period_;
}

}  // namespace erecord
