#include "record/stack/runtime/php/arm64/php_port.h"

#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/inferred_rules.h"
#include "record/stack/unwind/look_ahead.h"

namespace erecord::php {
namespace {

// With the largest that a stub makes, to save all registers as a trace exits.
constexpr uint64_t kMostLoopFrameBytes = 1024;
// PCRE's callers hold little more than the description of the subject.
constexpr uint64_t kMostCallerBytes = 512;
constexpr uint64_t kMostPatternFrameBytes = 1024;
constexpr int kMostEdgeInstructions = 12;

bool return_to_matcher(CodeView& code, Cursor& cursor, std::optional<uint64_t> pc,
                       std::optional<uint64_t> fp) {
    Cursor caller = cursor;
    if (!pc || !fp || !code.rule_at(*pc - 1) || !cursor.arch.follows_call(code, *pc) ||
        !arm64::return_from_generated(code, caller, *pc, cursor.sp(), fp) ||
        caller.sp() - cursor.sp() > kMostPatternFrameBytes ||
        *fp - caller.sp() > kMostCallerBytes) {
        return false;
    }
    cursor.return_to(caller.pc(), caller.sp(), fp);
    return true;
}

// A pattern's function keeps its caller's frame pointer and its return address at the very bottom
// of its frame, and leaves the frame pointer as it is or points it there.
bool leave_pattern(CodeView& code, Cursor& cursor) {
    const auto leave_whole_frame = [&](const LookAhead& at) {
        const std::optional<uint64_t> pc = at.word_at(plus(at.sp(), arm64::kWord));
        const std::optional<uint64_t> fp = at.word_at(at.sp());
        return pc && (fp == cursor.bp() || at.sp() == cursor.bp()) &&
               return_to_matcher(code, cursor, *pc & cursor.arch.address_mask, fp);
    };
    LookAhead ahead(cursor);
    if (leave_whole_frame(ahead)) {
        return true;
    }
    for (int count = 0; cursor.pc_is_exact && count < kMostEdgeInstructions; ++count) {
        const AheadEvent event = ahead.step(code.sampled_at(ahead.pc()));
        if (event != AheadEvent::kNone) {
            return event == AheadEvent::kReturn &&
                   return_to_matcher(code, cursor, ahead.return_address(), ahead.bp());
        }
        if (ahead.has_stored(ahead.sp().value_or(0)) && leave_whole_frame(ahead)) {
            return true;
        }
    }
    return false;
}

// The loop jumps to compiled code, which leaves the loop's frame pointer alone.
bool leave_script(const LoopCode& loops, uint64_t load_bias, CodeView& code, Cursor& cursor) {
    const uint64_t caller = cursor.linked_return_address();
    return cursor.bp() - cursor.sp() < kMostLoopFrameBytes &&
           any_contains(loops.callers, caller - load_bias - 1) &&
           arm64::return_from_generated(code, cursor, place_in_loop(loops, load_bias) + 1,
                                        cursor.sp(), cursor.bp());
}

}  // namespace

// The loop has its frame in x27 and its instruction in x28.
const Port kArm64Port{.arch = arm64::kArm64,
                      .frame_register = 8,
                      .instruction_register = 9,
                      .leave_pattern = leave_pattern,
                      .leave_script = leave_script};

}  // namespace erecord::php
