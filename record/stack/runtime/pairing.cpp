#include "record/stack/runtime/pairing.h"

#include <algorithm>
#include <span>

namespace erecord {
namespace {

// Frames.Flag in capture.proto.
constexpr uint32_t kInterpreterLoop = 1;
constexpr uint32_t kInterpreterEntry = 2;

// How many loops the native stack has at its leaf end, more than the interpreter's has groups.
enum Surplus { kLeafAwaitsLoop = -1, kNone = 0, kIdleLoop = 1 };

struct Counts {
    int64_t loops = 0;
    int64_t groups = 0;
    bool has_all_loops = false;
};

int64_t count_groups(const InterpretedStack& stack) {
    const bool is_last_cut =
        !stack.is_whole && !stack.frames.empty() && !stack.frames.back().is_entry;
    return std::ranges::count(stack.frames, true, &InterpretedFrame::is_entry) + is_last_cut;
}

std::optional<bool> is_idle_by_mark(const NativeLoops& loops, const InterpretedStack& stack) {
    if (stack.mark_distance == 0) {
        return std::nullopt;
    }
    if (loops.first_end) {
        return stack.mark_distance >= *loops.first_end;
    }
    return loops.first_ends_at_bp ? std::optional(!stack.mark_is_under_bp) : std::nullopt;
}

// All that the two stacks leave possible.
std::vector<Surplus> find_surpluses(const NativeLoops& loops, const InterpretedStack& stack,
                                    const Counts& counts) {
    if (stack.is_order_unknown) {
        return {};
    }
    std::vector<Surplus> possible{kNone};
    if (stack.leaf_may_await_loop && !loops.is_in_jit_leaf) {
        possible.push_back(kLeafAwaitsLoop);
    }
    if (counts.loops != 0 && stack.may_have_idle_loop && !loops.first_is_busy) {
        const std::optional<bool> is_idle = is_idle_by_mark(loops, stack);
        if (!is_idle) {
            possible.push_back(kIdleLoop);
        } else if (*is_idle) {
            possible = {kIdleLoop};
        }
    }
    // Where none shows, this build's loop was not recognised, unless the first is still to come.
    if (counts.has_all_loops && (counts.loops != 0 || stack.needs_equal_counts ||
                                 (counts.groups == 1 && possible.size() > 1))) {
        // More is possible: a greenlet's C stack holds the loops of its parent too.
        const int64_t most = counts.loops - counts.groups;
        std::erase_if(possible, [=](Surplus surplus) { return surplus > most; });
        if (stack.is_whole && std::ranges::count(possible, most) != 0) {
            return {static_cast<Surplus>(most)};
        }
        if (stack.is_whole && (stack.has_subinterpreters || stack.needs_equal_counts)) {
            return {};
        }
    }
    // The versions that have a mark call nothing while it is not linked.
    if (possible.size() > 1 && stack.mark_distance != 0 && loops.frames[0] != 0) {
        return {kNone};
    }
    return possible;
}

void add_groups(std::span<const size_t> loops, const InterpretedStack& stack, Surplus surplus,
                const CodeModule& language, std::span<Frame> native,
                std::vector<Frame>& interpreted) {
    size_t loop = surplus == kIdleLoop ? 1 : 0;
    size_t group_start = 0;
    // A frame that has not begun has called none of the native ones, so it is left out.
    for (const InterpretedFrame& frame :
         std::span(stack.frames).subspan(surplus == kLeafAwaitsLoop ? 1 : 0)) {
        if (frame.name) {
            interpreted.push_back({&language, frame.name->second, &frame.name->first});
        }
        if (!frame.is_entry && (stack.is_whole || &frame != &stack.frames.back())) {
            continue;
        }
        if (interpreted.size() > group_start) {
            interpreted.back().flags = kInterpreterEntry;
            if (loop < loops.size() && loops[loop] < native.size()) {
                native[loops[loop]].flags = kInterpreterLoop;
            }
        }
        group_start = interpreted.size();
        ++loop;
    }
}

}  // namespace

void pair_frames(const NativeLoops& loops, const InterpretedStack& stack,
                 const CodeModule& language, std::vector<Frame>& native, Ending& native_ending,
                 std::vector<Frame>& interpreted) {
    Counts counts{std::ssize(loops.frames), count_groups(stack),
                  native_ending == Ending::kComplete};
    if (loops.doubtful_jit &&
        !(counts.has_all_loops && stack.is_whole && counts.loops >= counts.groups)) {
        native.resize(*loops.doubtful_jit + 1);
        native_ending = Ending::kNoUnwindData;
        counts.loops = std::ranges::lower_bound(loops.frames, native.size()) - loops.frames.begin();
        counts.has_all_loops = false;
    }
    const std::vector<Surplus> possible = find_surpluses(loops, stack, counts);
    if (possible.empty() && stack.is_joined) {
        native_ending = Ending::kStackSwitch;
        return;
    }
    if (possible.size() != 1) {
        const bool is_only_loop_in_doubt = possible == std::vector{kNone, kIdleLoop};
        native.resize(is_only_loop_in_doubt ? loops.frames[0] : 0);
        if (native_ending == Ending::kComplete) {
            native_ending = stack.is_whole ? Ending::kStackSwitch : Ending::kTruncated;
        }
    }
    add_groups(loops.frames, stack, possible.size() == 1 ? possible[0] : kNone, language, native,
               interpreted);
}

}  // namespace erecord
