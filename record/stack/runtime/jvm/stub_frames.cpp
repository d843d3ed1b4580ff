#include "record/stack/runtime/jvm/stub_frames.h"

#include <algorithm>

#include "record/stack/runtime/jvm/heap_frames.h"

namespace erecord::jvm {
namespace {

using Event = WayOut::Event;

bool is_called(const Blob& blob, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(
        parts, [&](auto part) { return blob.name.find(part) != std::string::npos; });
}

bool handles_exceptions(const Blob& blob) {
    return is_called(blob, {"xception", "throw"});
}

std::optional<Caller> if_sound(const Step& step, const Blob& blob, std::optional<Caller> caller) {
    if (!caller || step.may_call_method(caller->pc)) {
        return caller;
    }
    // Such a stub is called from a method's handler, and returns to the code that catches.
    const Blob* catcher = handles_exceptions(blob) ? step.vm.code.find(caller->pc).blob : nullptr;
    caller->is_exact = catcher && catcher->method != 0;
    return caller->is_exact || step.may_call_stub(caller->pc) ? caller : std::nullopt;
}

// It passes a call or an exception on, or it returns.
std::optional<Caller> after_computed_jump(const Step& step, const Blob& blob, const WayOut& way) {
    const std::optional<Caller> thrower =
        way.by_address(way.state().get(step.conventions.thrower_register));
    if (handles_exceptions(blob)) {
        return thrower && step.may_call_method(thrower->pc)
                   ? thrower
                   : if_sound(step, blob, way.by_address(way.state().target()));
    }
    // The stubs without names of their own include the one that forwards an exception.
    if (is_called(blob, {"StubRoutines"}) && step.cursor.arch.has_link_register()) {
        // Others jump into a row of like instructions, from within their frame.
        const std::optional<uint64_t> bp = way.state().bp();
        if (bp == way.sp() && way.state().linked_return_address() == way.state().return_address()) {
            return if_sound(step, blob, way.by_size(bp, 2 * kWord));
        }
    } else if (is_called(blob, {"StubRoutines"}) && way.sp() > step.cursor.sp()) {
        return thrower && way.state().word_at(thrower->sp - kWord) == thrower->pc
                   ? if_sound(step, blob, thrower)
                   : std::nullopt;
    }
    std::optional<Caller> caller = if_sound(step, blob, way.by_return());
    // The interpreter's arguments lie between that and a compiled caller.
    if (caller && is_called(blob, {"adapters"}) && !step.goes_by_link(caller->pc)) {
        caller->sp = way.state().get(step.conventions.sender_register).value_or(0);
    }
    return caller;
}

// One that has a size has it at its calls.
std::optional<Caller> find_caller(const Step& step, const Blob& blob) {
    WayOut way(step, blob.code);
    for (Event event = step.cursor.pc_is_exact ? Event::kNone : Event::kCall;; event = way.next()) {
        if (event == Event::kCall && blob.frame_bytes > kWord) {
            if (const auto caller = if_sound(step, blob, way.by_size(way.sp(), blob.frame_bytes))) {
                return caller;
            }
        } else if (event == Event::kReturn) {
            return if_sound(step, blob, way.by_return());
        } else if (event == Event::kComputedJump) {
            return after_computed_jump(step, blob, way);
        } else if (event == Event::kDeadEnd) {
            return std::nullopt;
        }
    }
}

// It replaces its caller's frame with the interpreter's, which at first hold what was there before.
std::optional<Caller> find_deoptimized(const Step& step, const Blob& blob) {
    const std::optional<Caller> caller =
        step.cursor.pc_is_exact ? std::nullopt : step.by_size(step.cursor.sp(), blob.frame_bytes);
    return caller && !step.vm.is_in_interpreter(caller->pc) && step.may_call_method(caller->pc)
               ? caller
               : std::nullopt;
}

OwnFrame at_switch(const Step& step, const Blob& blob) {
    OwnFrame frame = step.stub(blob.name);
    frame.ending = Ending::kStackSwitch;
    return frame;
}

// While frames are moved to or from the heap, they are in both places or in neither.
OwnFrame leave_continuation_stub(const Step& step, const Blob& blob) {
    if (step.cursor.pc_is_exact || !is_at_return_barrier(step) || step.chunk()) {
        return at_switch(step, blob);
    }
    step.vm.virtual_threads.enter_heap(step.cursor.sp());
    return go_to_next_chunk(step, {OwnFrame::Kind::kHidden});
}

}  // namespace

OwnFrame leave_stub(const Step& step, const Blob& blob) {
    const Cursor& cursor = step.cursor;
    if (cursor.pc() == step.vm.call_stub_return()) {
        return step.finish(step.stub("call_stub"), step.by_link(cursor.bp()));
    }
    if (blob.thaws_frames()) {
        return leave_continuation_stub(step, blob);
    }
    const bool deoptimizes = is_called(blob, {"DeoptimizationBlob", "UncommonTrapBlob"});
    const std::optional<Caller> caller =
        deoptimizes ? find_deoptimized(step, blob) : find_caller(step, blob);
    if (deoptimizes && !caller) {
        return at_switch(step, blob);
    }
    const std::string_view own_name =
        caller && is_called(blob, {"StubRoutines"})
            ? step.vm.stub_at(step.call_target(caller->pc).value_or(0))
            : "";
    return step.finish(step.stub(own_name.empty() ? blob.name : own_name), caller);
}

}  // namespace erecord::jvm
