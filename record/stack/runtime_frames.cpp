#include "record/stack/runtime_frames.h"

#include <fmt/format.h>

#include "format/elf/module.h"
#include "record/process/binary.h"

namespace erecord {

void RuntimeFrames::begin(const ProcessState& state, std::span<const RuntimeFrame> known) {
    state_ = &state;
    found_.assign(known.begin(), known.end());
}

std::optional<OwnStep> RuntimeFrames::step(size_t index, const UserFrame& frame, CodeView& code,
                                           Cursor& cursor) {
    for (const LoadedRuntime& loaded : state_->runtimes) {
        if (std::optional<OwnFrame> own = loaded.instance->step(frame, code, cursor)) {
            const bool has_failed = own->ending && own->ending != Ending::kComplete;
            own->ending = has_failed && has_ended(loaded) ? Ending::kProcessEnded : own->ending;
            return note(index, *loaded.runtime, *own);
        }
    }
    // Its frame pointers would skip callers. A child is like that until it runs another program.
    for (const LoadedRuntime& loaded : state_->runtimes) {
        if (frame.mapping->binary->is_anonymous() && has_ended(loaded)) {
            return note(index, *loaded.runtime, {.ending = Ending::kProcessEnded});
        }
    }
    return std::nullopt;
}

RuleSpan RuntimeFrames::find_rule(const UserFrame& frame, CodeView& code, const Cursor& cursor) {
    for (const LoadedRuntime& loaded : state_->runtimes) {
        if (const RuleSpan span = loaded.instance->find_rule(frame, code, cursor); span.rule) {
            return span;
        }
    }
    return {};
}

bool RuntimeFrames::has_ended(const LoadedRuntime& loaded) {
    const std::vector<ecap::LoadSegment>& segments = loaded.binary->description().segments;
    return loaded.runtime->description.reads_process_to_step && !segments.empty() &&
           memory_.is_unmapped(loaded.load_bias + ecap::raw(segments.front().address));
}

OwnStep RuntimeFrames::note(size_t index, const Runtime& runtime, const OwnFrame& own) {
    RuntimeFrame& found = found_.emplace_back(index);
    if (own.kind != OwnFrame::Kind::kHidden) {
        found.module = own.kind == OwnFrame::Kind::kStub ? &runtime.stubs : &runtime.language;
        found.name =
            own.name ? own.name
                     : names_.intern({fmt::format("[unknown {} code]", runtime.description.title)});
    }
    return {own.ending};
}

void RuntimeFrames::name(std::span<Frame> frames) const {
    for (const auto& [index, module, name] : found_) {
        if (index < frames.size()) {
            frames[index] = name ? Frame{module, name->second, &name->first} : Frame{};
        }
    }
}

void RuntimeFrames::drop_hidden(std::vector<Frame>& frames) {
    std::erase_if(frames, [](const Frame& frame) { return !frame.module; });
}

}  // namespace erecord
