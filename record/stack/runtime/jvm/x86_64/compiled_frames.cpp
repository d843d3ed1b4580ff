#include "record/stack/runtime/jvm/x86_64/compiled_frames.h"

namespace erecord::jvm {
namespace {

using Event = WayOut::Event;

constexpr size_t kSiteBytes = 96;
// No prologue or epilogue runs so many instructions without moving the stack pointer.
constexpr unsigned kSteadyInstructions = 5;

OwnFrame frame_named(const Scopes::Found& found) {
    return {found.name || found.doubt != Doubt::kNone ? OwnFrame::Kind::kMethod
                                                      : OwnFrame::Kind::kHidden,
            found.name};
}

struct Exit {
    std::optional<Caller> caller;
    // Where the method returns or jumps away, if it is about to.
    uint64_t address = UINT64_MAX;
};

// The frame has its full size at the calls that the JVM has noted, and wherever the code goes on
// for a while without moving the stack pointer. A collector's barrier may push more around a call.
Exit find_exit(const Step& step, const Blob& blob) {
    WayOut way(step, blob.code);
    for (unsigned steady = 0;;) {
        const uint64_t pc = way.state().pc();
        const std::optional<uint64_t> sp = way.sp();
        const Event event = way.next();
        if (event == Event::kDeadEnd) {
            return {};
        }
        // A computed jump is a switch, except in the glue of method handles.
        if (event == Event::kReturn ||
            (event == Event::kComputedJump && blob.frame_bytes <= kWord)) {
            const std::optional<Caller> caller = way.by_top();
            return {caller && step.may_call_method(caller->pc) ? caller : std::nullopt, pc};
        }
        steady = pc >= blob.body && sp == way.sp() ? steady + 1 : 0;
        if (sp && steady != 0 && (event != Event::kNone || steady == kSteadyInstructions)) {
            std::optional<Caller> caller = step.by_size(*sp, blob.frame_bytes);
            if (caller) {
                // A prologue has yet to save it.
                caller->bp = way.state().word_at(caller->sp - 2 * kWord);
            }
            if (!caller || step.may_call_method(caller->pc)) {
                return {caller};
            }
        }
        if (event == Event::kComputedJump) {
            return {};
        }
    }
}

// After the body come the stubs through which its calls reach the interpreter, and its handlers.
OwnFrame leave_tail(const Step& step, Blob& blob) {
    const uint64_t pc = step.cursor.pc();
    if (blob.has_points() && pc >= blob.handlers) {
        const bool has_frame = pc == blob.handlers || blob.is_deopt_handler(pc);
        return step.finish(
            frame_named(step.vm.scopes.name_outermost(blob, false)),
            has_frame ? step.by_size(step.cursor.sp(), blob.frame_bytes) : std::nullopt);
    }
    const std::optional<Caller> caller = WayOut(step, blob.code).by_top();
    return step.finish({OwnFrame::Kind::kHidden},
                       caller && blob.code.contains(caller->pc) ? caller : std::nullopt);
}

OwnFrame leave_interrupted(const Step& step, Blob& blob) {
    const uint64_t pc = step.cursor.pc();
    if (pc >= blob.stubs) {
        return leave_tail(step, blob);
    }
    const Exit exit = find_exit(step, blob);
    return step.finish(frame_named(pc < blob.body ? step.vm.scopes.name_outermost(blob, true)
                                                  : step.vm.scopes.name(blob, pc, exit.address)),
                       exit.caller);
}

// A virtual thread's frames lie on those of whichever thread carries it for now.
bool enters_continuation(Vm& vm, const Blob& blob) {
    const Method* method = blob.has_points() ? nullptr : vm.methods.find(blob.method).method;
    return method && method->name.function == "jdk.internal.vm.Continuation.enterSpecial";
}

}  // namespace

OwnFrame leave_site(const Step& step, const CallSite& site) {
    return step.finish(frame_named({site.name}), step.by_size(step.cursor.sp(), site.frame_bytes));
}

OwnFrame leave_compiled(const Step& step, Blob& blob) {
    const Cursor& cursor = step.cursor;
    if (cursor.pc_is_exact) {
        return leave_interrupted(step, blob);
    }
    if (enters_continuation(step.vm, blob)) {
        return {.kind = OwnFrame::Kind::kHidden, .ending = Ending::kComplete};
    }
    const bool awaits_deopt = blob.is_deopt_handler(cursor.pc());
    const uint64_t pc = awaits_deopt
                            ? cursor.stack.read(cursor.sp() + blob.original_pc_offset).value_or(0)
                            : cursor.pc();
    const bool is_noted = step.vm.scopes.has_point(blob, pc).value_or(false);
    if (!is_noted && blob.points && (awaits_deopt || !step.call_target(pc))) {
        return step.finish(frame_named(step.vm.scopes.name_outermost(blob, false)), std::nullopt);
    }
    const Scopes::Found found = step.vm.scopes.name(blob, pc);
    const std::optional<Caller> caller =
        is_noted ? step.by_size(cursor.sp(), blob.frame_bytes) : find_exit(step, blob).caller;
    if (found.doubt == Doubt::kReplaced) {
        return {.ending = Ending::kMappingChanged};
    }
    if (caller && found.doubt == Doubt::kNone && !awaits_deopt &&
        caller->bp == cursor.stack.read(caller->sp - 2 * kWord)) {
        step.sites[pc] = {&blob, found.name, static_cast<uint32_t>(caller->sp - cursor.sp()),
                          is_noted};
        step.vm.names.charge(kSiteBytes);
    }
    return step.finish(frame_named(found), caller);
}

}  // namespace erecord::jvm
