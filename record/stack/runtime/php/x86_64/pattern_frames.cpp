#include "record/stack/runtime/php/x86_64/pattern_frames.h"

#include <optional>
#include <string_view>

#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/instructions.h"
#include "record/stack/runtime/frame_words.h"

namespace erecord::php {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);

// A pattern's function pushes rbx, r15, r14, r13 and rbp.
constexpr uint64_t kPushedBytes = 5 * kWord;
// Its one argument points into its caller's frame, at a struct that describes the subject. That
// pointer arrives in rdi, moves to rbx, and stays in rbp from then on.
constexpr unsigned kArgumentRegisters[] = {x86::kRbp, 3, 5};
enum Argument { kStack, kStart, kBegin, kEnd, kMatch, kArgumentWords };
// The struct is about all that the caller's frame holds.
constexpr uint64_t kMostBytesBelowArguments = 96;
constexpr uint64_t kMostCallerBytes = 512;

// What is left to run once rbp has been popped, after each further pop.
constexpr std::string_view kEpilogues[] = {"\xc3", "\x5b\xc3", "\x41\x5f\x5b\xc3",
                                           "\x41\x5e\x41\x5f\x5b\xc3",
                                           "\x41\x5d\x41\x5e\x41\x5f\x5b\xc3"};

bool are_arguments(const StackBytes& stack, uint64_t address) {
    const auto word = [&](uint64_t index) {
        return stack.read(address + index * kWord).value_or(0);
    };
    return may_be_object(word(kStack)) && may_be_object(word(kMatch)) && word(kBegin) != 0 &&
           word(kBegin) <= word(kStart) && word(kStart) <= word(kEnd) &&
           word(kEnd) - word(kBegin) <= UINT32_MAX;
}

// Moves to the caller if `slot` holds the return address of an indirect call, made from a small
// frame that reaches to `least_end`.
bool return_through(CodeView& code, Cursor& cursor, uint64_t slot, uint64_t least_end) {
    const uint64_t pc = cursor.stack.read(slot).value_or(0);
    const Rule* rule = code.rule_at(pc - 1);
    const std::optional<Call> call = rule ? x86::call_before(code, pc) : std::nullopt;
    if (!call || call->target != 0 || rule->ending || !rule->cfa.empty()) {
        return false;
    }
    const std::optional<uint64_t> bp = slot - cursor.sp() >= kPushedBytes
                                           ? cursor.stack.read(slot - kPushedBytes)
                                           : cursor.registers.get(x86::kRbp);
    const uint64_t sp = slot + kWord;
    const uint64_t end = (rule->cfa_register == x86::kRbp ? bp.value_or(0) : sp) + rule->cfa_offset;
    if (end < least_end || end - sp > kMostCallerBytes ||
        !x86::call_before(code, cursor.stack.read(end - kWord))) {
        return false;
    }
    cursor.return_to(pc, sp, bp);
    return true;
}

bool leave_by_arguments(CodeView& code, Cursor& cursor, uint64_t arguments) {
    if (arguments <= cursor.sp() || !are_arguments(cursor.stack, arguments)) {
        return false;
    }
    for (uint64_t below = kWord;
         below <= kMostBytesBelowArguments && arguments - below >= cursor.sp(); below += kWord) {
        if (return_through(code, cursor, arguments - below, arguments + kArgumentWords * kWord)) {
            return true;
        }
    }
    return false;
}

bool leave_by_epilogue(CodeView& code, Cursor& cursor) {
    const std::string_view ahead = code.sampled_at(cursor.pc());
    for (uint64_t pops = 0; pops < std::size(kEpilogues); ++pops) {
        if (ahead.starts_with(kEpilogues[pops])) {
            const uint64_t slot = cursor.sp() + pops * kWord;
            return return_through(code, cursor, slot, slot + kArgumentWords * kWord);
        }
    }
    return false;
}

}  // namespace

bool leave_pattern(CodeView& code, Cursor& cursor) {
    for (const unsigned number : kArgumentRegisters) {
        if (leave_by_arguments(code, cursor, cursor.registers.get(number).value_or(0))) {
            return true;
        }
    }
    return cursor.pc_is_exact && leave_by_epilogue(code, cursor);
}

}  // namespace erecord::php
