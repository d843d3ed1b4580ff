#include "record/stack/runtime/php/php_loops.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

namespace erecord::php {
namespace {

constexpr InterpretedFrame kIdleLoop{.name = nullptr, .is_entry = true};

// Whether freeing a variable may have called it.
bool is_clean_up(const InterpretedFrame& frame) {
    constexpr std::string_view kMethods[] = {"::__destruct", "::stream_close", "::stream_flush"};
    return frame.is_entry && frame.name && std::ranges::any_of(kMethods, [&](auto method) {
               return frame.name->first.function.ends_with(method);
           });
}

void add_idle_loop_above_clean_ups(std::vector<InterpretedFrame>& frames) {
    std::vector<InterpretedFrame> padded;
    for (const InterpretedFrame& frame : frames) {
        padded.push_back(frame);
        if (is_clean_up(frame)) {
            padded.push_back(kIdleLoop);
        }
    }
    frames = std::move(padded);
}

}  // namespace

void match_loops(InterpretedStack& stack) {
    std::vector<InterpretedFrame>& frames = stack.frames;
    const bool may_be_idle = std::exchange(stack.may_have_idle_loop, false);
    const bool may_await = std::exchange(stack.leaf_may_await_loop, false);
    const int64_t surplus = static_cast<int64_t>(stack.native.loops) -
                            std::ranges::count(frames, true, &InterpretedFrame::is_entry);
    const bool is_await_seen = may_await && stack.native.may_call_loop;
    if (surplus == 0 && !is_await_seen) {
        return;
    }
    const int64_t clean_ups = std::ranges::count_if(frames, is_clean_up);
    if (surplus == 0) {
        // A loop without frames would make up for a frame without a loop.
        stack.is_order_unknown = clean_ups != 0;
    } else if (surplus == -1 && may_await) {
        // What has not begun has called none of the native frames.
        frames.erase(frames.begin(),
                     std::ranges::find(frames, true, &InterpretedFrame::is_entry) + 1);
    } else if (surplus == 1 && clean_ups == 0) {
        frames.insert(frames.begin(), kIdleLoop);
    } else if (surplus == clean_ups && !may_be_idle) {
        add_idle_loop_above_clean_ups(frames);
    } else {
        stack.is_order_unknown = true;
    }
}

}  // namespace erecord::php
