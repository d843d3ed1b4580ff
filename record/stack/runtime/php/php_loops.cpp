#include "record/stack/runtime/php/php_loops.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

namespace erecord::php {
namespace {

constexpr InterpretedFrame kIdleLoop{.name = nullptr, .is_entry = true};

bool has_any(std::span<const UserFrame> frames, std::span<const AddressRange> functions,
             uint64_t load_bias) {
    return std::ranges::any_of(frames, [&](const UserFrame& frame) {
        return any_contains(functions, frame.address - load_bias);
    });
}

// For each loop, whether it is freeing something, which may run more PHP code.
std::vector<bool> find_clean_ups(const PhpBuild& build, uint64_t load_bias,
                                 const NativeStack& native) {
    std::vector<bool> is_freeing(native.loops.size());
    for (size_t loop = 0; loop < is_freeing.size(); ++loop) {
        is_freeing[loop] = has_any(native.under(loop), build.freeing, load_bias);
    }
    return is_freeing;
}

// `frames` has an entry for each loop that is not idle.
void add_idle_loops(const std::vector<bool>& are_idle, std::vector<InterpretedFrame>& frames) {
    std::vector<InterpretedFrame> padded;
    auto next = frames.begin();
    for (const bool is_idle : are_idle) {
        if (is_idle) {
            padded.push_back(kIdleLoop);
            continue;
        }
        do {
            padded.push_back(*next++);
        } while (!padded.back().is_entry);
    }
    padded.insert(padded.end(), next, frames.end());
    frames = std::move(padded);
}

}  // namespace

void match_loops(const PhpBuild& build, uint64_t load_bias, InterpretedStack& stack) {
    if (!stack.is_whole || !stack.native.is_whole) {
        // No count tells whether a loop that frees something has frames. Of the first one, the
        // registers may.
        const std::vector<bool> may_be_idle = find_clean_ups(build, load_bias, stack.native);
        const int sure = stack.may_have_idle_loop ? 0 : 1;
        stack.is_order_unknown =
            std::ranges::count(may_be_idle | std::views::drop(sure), true) != 0;
        return;
    }
    std::vector<InterpretedFrame>& frames = stack.frames;
    const bool may_first_be_idle = std::exchange(stack.may_have_idle_loop, false);
    const bool may_await = std::exchange(stack.leaf_may_await_loop, false);
    const int64_t surplus = std::ssize(stack.native.loops) -
                            std::ranges::count(frames, true, &InterpretedFrame::is_entry);
    const bool is_await_seen =
        may_await && has_any(stack.native.under(0), build.loops.callers, load_bias);
    if (surplus == 0 && !is_await_seen) {
        return;
    }
    if (surplus == -1 && may_await) {
        // What has not begun has called none of the native frames.
        frames.erase(frames.begin(),
                     std::ranges::find(frames, true, &InterpretedFrame::is_entry) + 1);
        return;
    }
    std::vector<bool> may_be_idle = find_clean_ups(build, load_bias, stack.native);
    if (surplus == 0) {
        // A loop without frames would make up for a frame without a loop.
        stack.is_order_unknown = std::ranges::count(may_be_idle, true) != 0;
        return;
    }
    may_be_idle[0] = may_be_idle[0] || may_first_be_idle;
    if (surplus == std::ranges::count(may_be_idle, true)) {
        add_idle_loops(may_be_idle, frames);
    } else {
        stack.is_order_unknown = true;
    }
}

}  // namespace erecord::php
