#include "record/stack/runtime/go/detours.h"

#include <utility>

#include "record/model/ending.h"
#include "record/model/stack_copy.h"
#include "record/stack/runtime/go/go_layout.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/registers.h"

namespace erecord::go {

namespace {

// `frame_sp` is 0 where it is not known.
std::optional<Ending> move_to(Cursor& frame, uint64_t frame_sp) {
    frame.registers.set(frame.arch.sp, frame_sp);
    return frame_sp == 0 ? std::optional(Ending::kStackNotCopied) : std::nullopt;
}

std::optional<Ending> to_goroutine(Cursor& frame, const Rule&) {
    return move_to(frame, frame.runtime_words[GOROUTINE_SP]);
}

std::optional<Ending> to_cgo_caller(Cursor& frame, const Rule& rule) {
    const uint64_t depth = frame.stack.read(frame.sp() + rule.detour_argument).value_or(0);
    const uint64_t end = frame.runtime_words[GOROUTINE_STACK_END];
    return move_to(frame, depth != 0 && depth < end ? end - depth : 0);
}

std::optional<Ending> to_growing_function(Cursor& frame, const Rule&) {
    RuntimeWords& goroutine = frame.runtime_words;
    // Go has no way back from a goroutine that it preempted there and has since put aside.
    if (goroutine[GOROUTINE_SP] == 0 && goroutine[GOROUTINE_STACK_END] == NO_GOROUTINE) {
        return Ending::kComplete;
    }
    frame.registers.forget(kAllRegisters);
    frame.registers.set(frame.arch.return_column, goroutine[GOROUTINE_LINK]);
    frame.registers.set(frame.arch.pc, goroutine[GOROUTINE_PC]);
    return move_to(frame, std::exchange(goroutine[GOROUTINE_SP], 0));
}

std::optional<Ending> past_dispatch(Cursor& frame, const Rule&) {
    frame.runtime_words = {};
    frame.runtime_words[GOROUTINE_STACK_END] = NO_GOROUTINE;
    return std::nullopt;
}

}  // namespace

const Detour kToGoroutine{.take = to_goroutine, .kernel_number = DETOUR_BY_GOROUTINE};
const Detour kToCgoCaller{.take = to_cgo_caller, .kernel_number = DETOUR_BY_DEPTH};
const Detour kToGrowingFunction{
    .take = to_growing_function, .reaches_caller = true, .kernel_number = DETOUR_TO_GROW};
const Detour kPastDispatch{.take = past_dispatch};

Rule with_detour(Rule rule, const Detour& detour) {
    rule.link = Rule::Link::kDetour;
    rule.detour = &detour;
    return rule;
}

}  // namespace erecord::go
