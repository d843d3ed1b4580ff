#include "record/stack/runtime/jvm/x86_64/stub_frames.h"

#include <algorithm>

namespace erecord::jvm {
namespace {

using Event = WayOut::Event;

bool is_called(const Blob& blob, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(
        parts, [&](auto part) { return blob.name.find(part) != std::string::npos; });
}

std::optional<Caller> if_sound(const Step& step, const std::optional<Caller>& caller) {
    return caller && step.may_call_stub(caller->pc) ? caller : std::nullopt;
}

// It passes a call or an exception on, or it returns.
std::optional<Caller> after_computed_jump(const Step& step, const Blob& blob, const WayOut& way) {
    const std::optional<Caller> thrower = way.by_address(way.state().get(kThrowerRegister));
    if (is_called(blob, {"xception", "throw"})) {
        return if_sound(step, thrower);
    }
    // The stubs without names of their own include the one that forwards an exception.
    const std::optional<uint64_t> popped =
        way.sp() ? way.state().word_at(*way.sp() - kWord) : std::nullopt;
    if (is_called(blob, {"StubRoutines"}) && way.sp() > step.cursor.sp()) {
        return thrower && popped == thrower->pc ? if_sound(step, thrower) : std::nullopt;
    }
    std::optional<Caller> caller = if_sound(step, way.by_top());
    // The interpreter's arguments lie between that and a compiled caller.
    if (caller && is_called(blob, {"adapters"}) && !step.vm.is_in_interpreter(caller->pc) &&
        caller->pc != step.vm.call_stub_return()) {
        caller->sp = way.state().get(kSenderRegister).value_or(0);
    }
    return caller;
}

std::optional<Caller> find_caller(const Step& step, const Blob& blob) {
    const Cursor& cursor = step.cursor;
    const auto by_size = [&](std::optional<uint64_t> sp) {
        return sp && blob.frame_bytes > kWord ? if_sound(step, step.by_size(*sp, blob.frame_bytes))
                                              : std::nullopt;
    };
    if (const auto caller = cursor.pc_is_exact ? std::nullopt : by_size(cursor.sp())) {
        return caller;
    }
    for (WayOut way(step, blob.code);;) {
        switch (way.next()) {
            case Event::kReturn:
                return if_sound(step, way.by_top());
            case Event::kComputedJump:
                return after_computed_jump(step, blob, way);
            case Event::kDeadEnd:
                return std::nullopt;
            default:
                break;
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

}  // namespace

OwnFrame leave_stub(const Step& step, const Blob& blob) {
    const Cursor& cursor = step.cursor;
    if (cursor.pc() == step.vm.call_stub_return()) {
        return step.finish(step.stub("call_stub"), step.by_link(cursor.bp()));
    }
    if (blob.thaws_frames()) {
        OwnFrame frame = step.stub(blob.name);
        frame.ending = Ending::kStackNotCopied;
        return frame;
    }
    const std::optional<Caller> caller = is_called(blob, {"DeoptimizationBlob", "UncommonTrapBlob"})
                                             ? find_deoptimized(step, blob)
                                             : find_caller(step, blob);
    const std::string_view own_name =
        caller && is_called(blob, {"StubRoutines"})
            ? step.vm.stub_at(step.call_target(caller->pc).value_or(0))
            : "";
    return step.finish(step.stub(own_name.empty() ? blob.name : own_name), caller);
}

}  // namespace erecord::jvm
