#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "record/capture/frame.h"
#include "record/runtime/interpreter.h"

namespace erecord {

// What the native stack shows of the interpreter.
struct NativeLoops {
    // For each call of the loop, leaf first, the index of its frame.
    std::vector<size_t> frames;
    // The walk reached the root.
    bool is_whole = false;
    // How many bytes above the stack pointer the first loop's frame ends, where that is known.
    std::optional<uint64_t> first_end;
    // The first loop is pushing or popping registers.
    bool first_is_partial = false;
};

// Adds the frames that are shown to `interpreted`, and flags both stacks so that a reader who pairs
// entry frames with loop frames from the leaf end puts each in its place.
void pair_frames(const NativeLoops& loops, const InterpretedStack& stack, bool stack_is_whole,
                 const CodeModule& language, std::span<Frame> native,
                 std::vector<Frame>& interpreted);

}  // namespace erecord
