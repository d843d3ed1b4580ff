#pragma once

#include <deque>
#include <string>
#include <vector>

#include "record/model/event_source.h"

namespace erecord {

// A RawEvent or a RawCount that owns what it points to.
struct TapedEvent {
    static TapedEvent of(const RawEvent& event);
    static TapedEvent of(const RawCount& count);
    void play(EventSink& sink) const;

    // Their pointers and spans are not used.
    RawEvent event;
    std::optional<StackCopy> copy;
    bool is_count = false;
    bool lacks_stack = false;

    size_t series = 0;
    std::string process_name, thread_name;
    std::vector<uint64_t> kernel_frames, user_frames, interpreter_words, memory_words, registers;
    std::string stack_bytes, code;
};

// A source that yields a list.
struct Tape final : EventSource, ProcessFeed {
    explicit Tape(const uint64_t& now_ns) : now_ns_(now_ns) {}

    void drain(EventSink& sink) override;
    void end_period(EventSink& sink, bool) override { drain(sink); }
    std::vector<ProcessEvent> take() override;
    uint64_t horizon_ns() const override { return horizon_ns_; }

    std::deque<TapedEvent> events;
    std::vector<ProcessEvent> news;

private:
    const uint64_t& now_ns_;
    uint64_t horizon_ns_ = 0;
};

}  // namespace erecord
