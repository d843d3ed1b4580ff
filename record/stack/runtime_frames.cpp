#include "record/stack/runtime_frames.h"

#include <fmt/core.h>

#include "record/stack/runtime/runtime.h"

namespace erecord {

void RuntimeFrames::begin(const ProcessState& state, std::span<const RuntimeFrame> known) {
    state_ = &state;
    found_.assign(known.begin(), known.end());
}

std::optional<OwnStep> RuntimeFrames::step(size_t index, const UserFrame& frame, CodeView& code,
                                           Cursor& cursor) {
    for (const LoadedRuntime& loaded : state_->runtimes) {
        const std::optional<OwnFrame> own = loaded.instance->step(frame, code, cursor);
        if (!own) {
            continue;
        }
        const Runtime& runtime = *loaded.runtime;
        RuntimeFrame& found = found_.emplace_back(index);
        if (own->kind != OwnFrame::Kind::kHidden) {
            found.module = own->kind == OwnFrame::Kind::kStub ? &runtime.stubs : &runtime.language;
            found.name =
                own->name
                    ? own->name
                    : names_.intern({fmt::format("[unknown {} code]", runtime.description.title)});
        }
        return OwnStep{own->ending};
    }
    return std::nullopt;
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
