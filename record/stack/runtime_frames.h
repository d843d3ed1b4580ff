#pragma once

#include <optional>
#include <span>
#include <vector>

#include "record/model/frame.h"
#include "record/stack/process_state.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/runtime/target_memory.h"
#include "record/stack/unwind/unwinder.h"

namespace erecord {

// One of a walk's frames, as the runtime that stepped through it has named it.
struct RuntimeFrame {
    size_t index = 0;
    // Both null for a hidden one.
    const CodeModule* module = nullptr;
    const NamedFrame* name = nullptr;
};

// Has a process's runtimes step through their own code, and notes what they call it.
class RuntimeFrames final : public FrameOwner {
public:
    // The references must outlive it.
    RuntimeFrames(TargetMemory& memory, NameCache& names) : memory_(memory), names_(names) {}

    // Starts a walk, perhaps from what an earlier one of the same stack has found.
    void begin(const ProcessState& state, std::span<const RuntimeFrame> known);
    std::optional<OwnStep> step(size_t index, const UserFrame& frame, CodeView& code,
                                Cursor& cursor) override;
    RuleSpan find_rule(const UserFrame& frame, CodeView& code, const Cursor& cursor) override;

    std::span<const RuntimeFrame> found() const { return found_; }
    // Both take a frame for each of the walk's, or for its leaf end.
    void name(std::span<Frame> frames) const;
    static void drop_hidden(std::vector<Frame>& frames);

private:
    bool has_ended(const LoadedRuntime& loaded);
    OwnStep note(size_t index, const Runtime& runtime, const OwnFrame& own);

    TargetMemory& memory_;
    NameCache& names_;
    const ProcessState* state_ = nullptr;
    std::vector<RuntimeFrame> found_;
};

}  // namespace erecord
