#include "record/stack/runtime/jvm/compiled_frames.h"

namespace erecord::jvm {
namespace {

using Event = WayOut::Event;

constexpr size_t kSiteBytes = 96;
constexpr uint64_t kLongestFarJumpBytes = 8;
// In instructions.
constexpr unsigned kLongestPush = 96;
constexpr unsigned kLongestEpilogue = 5;

OwnFrame frame_named(const Scopes::Found& found) {
    return {found.name || found.doubt != Doubt::kNone ? OwnFrame::Kind::kMethod
                                                      : OwnFrame::Kind::kHidden,
            found.name};
}

// Away from its points, what is inlined into a hidden method would be hidden with it.
Scopes::Found shown(const Step& step, Blob& blob, const Scopes::Found& found) {
    return found.name || found.doubt != Doubt::kNone || !blob.has_points()
               ? found
               : step.vm.scopes.name_glue(blob);
}

struct Exit {
    std::optional<Caller> caller;
    // Where the method returns or jumps away, if it is about to.
    uint64_t address = UINT64_MAX;
};

// The frame has exactly its size at the calls that the JVM has noted. In between, intrinsics and a
// collector's barriers push more, but not for long.
Exit find_exit(const Step& step, Blob& blob) {
    const auto exit_to = [&](const std::optional<Caller>& caller, uint64_t address = UINT64_MAX) {
        return Exit{caller && step.may_call_method(caller->pc) ? caller : std::nullopt, address};
    };
    WayOut way(step, blob.code);
    std::optional<uint64_t> highest_sp, highest_at_branch;
    for (unsigned in_body = 0, steady = 0;;) {
        const uint64_t pc = way.state().pc();
        const std::optional<uint64_t> sp = way.sp();
        const Event event = way.next();
        const bool was_in_jump = pc - step.cursor.pc() <= kLongestFarJumpBytes;
        steady = sp == way.sp() ? steady + 1 : 0;
        // A computed jump is a switch, except in the glue of method handles and where it is far.
        if (event == Event::kReturn ||
            (event == Event::kComputedJump &&
             (blob.frame_bytes <= kWord ||
              (was_in_jump && !blob.code.contains(way.state().target().value_or(pc)))))) {
            return exit_to(way.by_return(), pc);
        }
        // The way that it has given up may have led into the epilogue.
        highest_sp = way.has_turned_back() ? highest_at_branch : highest_sp;
        if (pc >= blob.body) {
            highest_sp = std::max(highest_sp, way.sp());
            ++in_body;
        }
        highest_at_branch = way.state().has_just_passed_branch() ? highest_sp : highest_at_branch;
        if (event == Event::kCall &&
            step.vm.scopes.has_point(blob, way.state().pc()).value_or(false)) {
            return exit_to(way.by_size(way.sp(), blob.frame_bytes));
        }
        if (event == Event::kDeadEnd || event == Event::kComputedJump) {
            return event == Event::kDeadEnd ? Exit{}
                                            : exit_to(way.by_size(way.sp(), blob.frame_bytes));
        }
        if (in_body >= kLongestPush && steady > kLongestEpilogue && blob.has_points()) {
            return exit_to(way.by_size(highest_sp, blob.frame_bytes));
        }
    }
}

// After the body come the stubs through which its calls reach the interpreter, and its handlers.
OwnFrame leave_tail(const Step& step, Blob& blob) {
    const uint64_t pc = step.cursor.pc();
    if (blob.has_points() && pc >= blob.handlers) {
        const bool has_frame = pc < blob.deopt || blob.is_deopt_handler(pc);
        return step.finish(
            frame_named(step.vm.scopes.name_outermost(blob, false)),
            has_frame ? step.by_size(step.cursor.sp(), blob.frame_bytes) : std::nullopt);
    }
    const std::optional<Caller> caller = WayOut(step, blob.code).by_return();
    return step.finish({OwnFrame::Kind::kHidden},
                       caller && blob.code.contains(caller->pc) ? caller : std::nullopt);
}

OwnFrame leave_interrupted(const Step& step, Blob& blob) {
    const uint64_t pc = step.cursor.pc();
    if (pc >= blob.stubs) {
        return leave_tail(step, blob);
    }
    const Exit exit = find_exit(step, blob);
    return step.finish(
        frame_named(pc < blob.body
                        ? step.vm.scopes.name_outermost(blob, true)
                        : shown(step, blob, step.vm.scopes.name(blob, pc, exit.address))),
        exit.caller);
}

// Of one of the two methods that HotSpot has made by hand.
bool is_of_continuation(Vm& vm, const Blob& blob, std::string_view name) {
    constexpr std::string_view kClass = "jdk.internal.vm.Continuation.";
    const Method* method = blob.has_points() ? nullptr : vm.methods.find(blob.method).method;
    return method && method->name.function.starts_with(kClass) &&
           method->name.function.substr(kClass.size()) == name;
}

}  // namespace

OwnFrame leave_site(const Step& step, const CallSite& site) {
    return step.finish(frame_named({site.name}), step.by_size(step.cursor.sp(), site.frame_bytes));
}

OwnFrame leave_compiled(const Step& step, Blob& blob) {
    const Cursor& cursor = step.cursor;
    if (is_of_continuation(step.vm, blob, "doYield")) {
        const std::optional<Caller> caller =
            cursor.pc_is_exact ? find_exit(step, blob).caller : step.by_link(cursor.bp());
        step.vm.yield_ns = step.vm.memory.event_ns();
        step.vm.yield_pc = caller ? caller->pc : 0;
        return step.finish(frame_named(step.vm.scopes.name_outermost(blob, false)), caller);
    }
    if (cursor.pc_is_exact) {
        return leave_interrupted(step, blob);
    }
    // A virtual thread's frames lie on those of whichever thread carries it for now.
    if (is_of_continuation(step.vm, blob, "enterSpecial")) {
        return {.kind = OwnFrame::Kind::kHidden, .ending = Ending::kComplete};
    }
    const bool awaits_deopt = blob.is_deopt_handler(cursor.pc());
    const uint64_t pc = awaits_deopt
                            ? cursor.stack.read(cursor.sp() + blob.original_pc_offset).value_or(0)
                            : cursor.pc();
    const bool is_noted = step.vm.scopes.has_point(blob, pc).value_or(false);
    if (!is_noted && blob.points && awaits_deopt) {
        return step.finish(frame_named(step.vm.scopes.name_outermost(blob, false)),
                           step.by_size(cursor.sp(), blob.frame_bytes));
    }
    // Then other code has made the call.
    if (!is_noted && blob.points && !step.call_target(pc)) {
        return {.ending = Ending::kMappingChanged};
    }
    const Scopes::Found found = is_noted ? step.vm.scopes.name(blob, pc)
                                : pc <= blob.body
                                    ? step.vm.scopes.name_outermost(blob, true)
                                    : shown(step, blob, step.vm.scopes.name_between(blob, pc));
    // The wrapper of a native method has no points, but keeps a frame pointer.
    const bool has_size = is_noted || (!blob.has_points() &&
                                       cursor.bp() + 2 * kWord == cursor.sp() + blob.frame_bytes);
    const std::optional<Caller> caller =
        has_size ? step.by_size(cursor.sp(), blob.frame_bytes) : find_exit(step, blob).caller;
    if (found.doubt == Doubt::kReplaced) {
        return {.ending = Ending::kMappingChanged};
    }
    if (caller && found.doubt == Doubt::kNone && !awaits_deopt &&
        (has_size || caller->bp == cursor.stack.read(caller->sp - 2 * kWord))) {
        step.sites[pc] = {&blob, found.name, static_cast<uint32_t>(caller->sp - cursor.sp()),
                          is_noted};
        step.vm.names.charge(kSiteBytes);
    }
    return step.finish(frame_named(found), caller);
}

}  // namespace erecord::jvm
