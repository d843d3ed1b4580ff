#include "record/stack/runtime/php/x86_64/php_port.h"

#include <algorithm>

#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/instructions.h"
#include "record/stack/runtime/php/x86_64/pattern_frames.h"

namespace erecord::php {
namespace {

// How far a stub has moved the stack pointer: not at all, by a call, by a call and its padding, or
// to save all registers as a trace exits.
constexpr uint64_t kStubFrameBytes[] = {0, 8, 16, 256};
// With a frame pointer, more than the loop's frame and that of any stub.
constexpr uint64_t kMostFrameBytes = 1024;

// The loop jumps to compiled code, which goes on in the loop's own frame.
bool leave_script(const LoopCode& loops, uint64_t load_bias, CodeView& code, Cursor& cursor) {
    const uint64_t in_loop = place_in_loop(loops, load_bias);
    const Rule* rule = code.rule_at(in_loop);
    if (!rule || rule->ending || !rule->cfa.empty()) {
        return false;
    }
    const auto ends_loop_frame = [&](uint64_t cfa) {
        const uint64_t word = cursor.stack.read(cfa - sizeof(uint64_t)).value_or(0);
        return any_contains(loops.callers, word - load_bias - 1) && x86::call_before(code, word);
    };
    const auto enter_loop = [&](uint64_t sp) {
        cursor.return_to(in_loop + 1, sp, cursor.registers.get(x86::kRbp));
        return true;
    };
    if (rule->cfa_register == x86::kRbp) {
        return cursor.bp() - cursor.sp() < kMostFrameBytes &&
               ends_loop_frame(cursor.bp() + rule->cfa_offset) && enter_loop(cursor.sp());
    }
    return std::ranges::any_of(kStubFrameBytes, [&](uint64_t bytes) {
        return ends_loop_frame(cursor.sp() + bytes + rule->cfa_offset) &&
               enter_loop(cursor.sp() + bytes);
    });
}

}  // namespace

// The kernel saves r15, r14, r13, r12, rbp and rbx first. The loop has its frame in r14.
const Port kX86_64Port{.arch = x86::kX86_64,
                       .frame_register = 1,
                       .instruction_register = 0,
                       .leave_pattern = leave_pattern,
                       .leave_script = leave_script};

}  // namespace erecord::php
