#include "tests/stages/tape.h"

#include <utility>

namespace erecord {

TapedEvent TapedEvent::of(const RawEvent& event) {
    const auto own = [](std::span<const uint64_t> words) {
        return std::vector(words.begin(), words.end());
    };
    const RawStack& stack = event.stack;
    TapedEvent taped{.event = event,
                     .series = series_of(*event.measured.type),
                     .process_name = std::string(event.process_name),
                     .thread_name = std::string(event.measured.thread_name),
                     .kernel_frames = own(stack.kernel_frames),
                     .user_frames = own(stack.user_frames),
                     .interpreter_words = own(stack.interpreter_words),
                     .memory_words = own(stack.memory_words)};
    if (const StackCopy* copy = stack.copy) {
        taped.copy = *copy;
        taped.registers = own(copy->registers);
        taped.stack_bytes.assign(reinterpret_cast<const char*>(copy->bytes.data()),
                                 copy->bytes.size());
        taped.code = copy->code;
    }
    return taped;
}

TapedEvent TapedEvent::of(const RawCount& count) {
    TapedEvent taped = of(RawEvent{.measured = count.measured, .stack_id = count.stack_id});
    taped.is_count = true;
    taped.lacks_stack = count.lacks_stack;
    return taped;
}

void TapedEvent::play(EventSink& sink) const {
    RawEvent raw = event;
    raw.measured.type = &kEventTypes.at(series);
    raw.measured.thread_name = thread_name;
    if (is_count) {
        return sink.on_count({raw.measured, raw.stack_id.value_or(0), lacks_stack});
    }
    raw.process_name = process_name;
    raw.stack.kernel_frames = kernel_frames;
    raw.stack.user_frames = user_frames;
    raw.stack.interpreter_words = interpreter_words;
    raw.stack.memory_words = memory_words;
    StackCopy whole = copy.value_or(StackCopy{});
    whole.registers = registers;
    whole.bytes = std::as_bytes(std::span(stack_bytes));
    whole.code = code;
    raw.stack.copy = copy ? &whole : nullptr;
    sink.on_event(raw);
}

void Tape::drain(EventSink& sink) {
    for (; !events.empty(); events.pop_front()) {
        events.front().play(sink);
    }
}

std::vector<ProcessEvent> Tape::take() {
    horizon_ns_ = now_ns_;
    return std::exchange(news, {});
}

}  // namespace erecord
