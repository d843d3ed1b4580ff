#include "record/runtime/pairing.h"

#include <algorithm>

namespace erecord {
namespace {

// Frames.Flag in capture.proto.
constexpr uint32_t kInterpreterLoop = 1;
constexpr uint32_t kInterpreterEntry = 2;

// A loop is called before its first frame is linked, and returns after its last is gone.
bool first_loop_is_idle(const NativeLoops& loops, const InterpretedStack& stack, size_t entries,
                        bool stack_is_whole) {
    if (loops.frames.empty()) {
        return false;
    }
    const bool can_count = stack_is_whole && (loops.is_whole || loops.frames.size() > entries);
    // Counting is misled by greenlets, whose C stack holds the loops of their parent too.
    if (stack.loop_distance != 0 && loops.first_end && (stack.mark_leads_to_frames || !can_count)) {
        return stack.loop_distance >= *loops.first_end;
    }
    if (can_count) {
        return loops.frames.size() == entries + 1;
    }
    // With the roots out of sight there is no counting. A method in C runs in a frame of its own.
    return loops.frames[0] == 0 && (stack.leaf_is_native || loops.first_is_partial);
}

// Ruby pushes an entry frame first, and calls the loop then.
bool leaf_awaits_its_loop(const NativeLoops& loops, const InterpretedStack& stack, size_t entries,
                          bool stack_is_whole) {
    if (stack.frames.empty() || !stack.frames[0].is_entry) {
        return false;
    }
    if (loops.is_whole && stack_is_whole) {
        return entries == loops.frames.size() + 1;
    }
    return stack.leaf_is_new && !loops.frames.empty() && loops.frames[0] != 0;
}

}  // namespace

void pair_frames(const NativeLoops& loops, const InterpretedStack& stack, bool stack_is_whole,
                 const CodeModule& language, std::span<Frame> native,
                 std::vector<Frame>& interpreted) {
    const size_t entries = std::ranges::count(stack.frames, true, &InterpretedFrame::is_entry);
    const bool leaf_waits = leaf_awaits_its_loop(loops, stack, entries, stack_is_whole);
    size_t loop = !leaf_waits && first_loop_is_idle(loops, stack, entries, stack_is_whole) ? 1 : 0;
    size_t group_start = 0;
    for (const InterpretedFrame& frame : stack.frames) {
        if (frame.name) {
            interpreted.push_back({&language, frame.name->second, &frame.name->first});
        }
        const bool is_cut_here = !stack_is_whole && &frame == &stack.frames.back();
        if (!is_cut_here && (!frame.is_entry || (leaf_waits && &frame == stack.frames.data()))) {
            continue;
        }
        if (interpreted.size() > group_start) {
            interpreted.back().flags = kInterpreterEntry;
            if (loop < loops.frames.size()) {
                native[loops.frames[loop]].flags = kInterpreterLoop;
            }
        }
        group_start = interpreted.size();
        ++loop;
    }
}

}  // namespace erecord
