#include "record/stack/runtime/go/arm64/stack_switches.h"

#include <dwarf.h>

#include "record/model/ending.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/runtime/go/detours.h"

namespace erecord::go {

namespace {

using arm64::Instruction;
using arm64::kFp;
using arm64::kLink;
using arm64::kSp;
using arm64::kWord;
using Kind = Instruction::Kind;

// None of those that change stacks is longer.
constexpr size_t kMostInstructions = 256;
// morestack is given the return address of the function that called it here.
constexpr uint8_t kGrowingCaller = 3;
constexpr uint8_t kGoroutine = 28;
// asmcgocall keeps two words below the C function's caller.
constexpr int64_t kKeptBytes = 16;

// What the instructions before an address have done. These functions lay their paths out one after
// the other, each up to its return.
struct Progress {
    Progress(std::string_view code, size_t at) {
        for (size_t index = 0; index < at / arm64::kInstructionBytes; ++index) {
            note(Instruction::decode(arm64::word_of(code, index)));
        }
    }

    void note(const Instruction& done) {
        const bool is_store = done.kind == Kind::kStore;
        if (done.kind == Kind::kReturn) {
            ++returns;
            switches = 0;
            has_frame_pointer = true;
            has_popped_link = false;
        } else if (done.kind == Kind::kAdd && done.first == kSp && done.base != kSp) {
            ++switches;
        } else if (done.writes(kFp)) {
            has_frame_pointer = done.kind == Kind::kAdd && done.base == kSp;
        }
        has_called |= done.kind == Kind::kCall;
        has_popped_link |= done.kind == Kind::kLoad && done.first == kLink && done.base_step > 0;
        has_saved_caller |= is_store && done.first == kGrowingCaller && done.base == kGoroutine;
        has_kept_depth |= is_store && switches > 0 && done.base == kSp && done.offset == kWord;
    }

    int returns = 0;
    // Moves of another register to sp, since the last return.
    int switches = 0;
    bool has_frame_pointer = false;
    bool has_called = false;
    bool has_popped_link = false;
    bool has_saved_caller = false;
    bool has_kept_depth = false;
};

// Their frame pointer stays on the stack that they came from, a word below the frame.
Rule by_frame_pointer(Rule ordinary, const Progress& done) {
    if (ordinary.cfa_offset == 0) {
        return done.switches == 0 ? ordinary : Rule::end(Ending::kStackSwitch);
    }
    if (done.has_frame_pointer) {
        ordinary.link = Rule::Link::kStackSwitch;
        ordinary.cfa_register = kFp;
        ordinary.cfa_offset += kWord;
    }
    return ordinary;
}

Rule in_morestack(Rule ordinary, const Progress& done) {
    if (done.has_saved_caller) {
        return with_detour(ordinary, kToGrowingFunction);
    }
    ordinary.computed.push_back({kLink, {{DW_OP_bregx, kGrowingCaller, 0}}});
    return ordinary;
}

// It leaves for the system stack, makes room there, and comes back. A second path serves a caller
// that is on the system stack already.
Rule in_asmcgocall(Rule ordinary, const Progress& done) {
    if (done.returns > 0) {
        ordinary.cfa_offset += done.switches == 1 ? kKeptBytes : 0;
        return ordinary;
    }
    if (done.switches != 1 && done.switches != 2) {
        return ordinary;
    }
    Rule rule = with_detour(ordinary, done.has_kept_depth ? kToCgoCaller : kToGoroutine);
    rule.detour_argument = kWord;
    return rule;
}

}  // namespace

Rule arm64_switch_rule(const Arch&, Role role, Rule ordinary, std::string_view code, size_t at) {
    if (at / arm64::kInstructionBytes >= kMostInstructions) {
        return Rule::end(Ending::kStackSwitch);
    }
    const Progress done(code, at);
    // Without a frame, its return address is gone at its first call.
    const bool is_calling =
        Instruction::decode(arm64::word_of(code, at / arm64::kInstructionBytes)).kind ==
        Kind::kCall;
    const bool is_away = done.has_called || is_calling;
    switch (role) {
        case Role::kLeavesForGood:
            return is_away ? Rule::end(Ending::kComplete) : ordinary;
        case Role::kResumes:
            return is_away ? Rule::end(Ending::kStackSwitch) : ordinary;
        case Role::kGrows:
            return in_morestack(std::move(ordinary), done);
        case Role::kCallsRuntime:
            return done.has_popped_link ? arm64::leaf_frame()
                   : done.switches == 1 ? with_detour(ordinary, kToGoroutine)
                                        : ordinary;
        case Role::kCallsC:
            return in_asmcgocall(std::move(ordinary), done);
        default:
            return by_frame_pointer(std::move(ordinary), done);
    }
}

}  // namespace erecord::go
