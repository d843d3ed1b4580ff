#include "record/stack/arch/arm64/jump_rules.h"

#include "record/model/ending.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/unwind/registers.h"

namespace erecord::arm64 {
namespace {

using Kind = Instruction::Kind;

// Only __builtin_eh_return makes a compiler save the four registers that a handler receives, and no
// other that calls may change.
bool can_install_handler(const Rule& rule) {
    return rule.restores(0) && rule.restores(3) && !rule.restores(4);
}

// Once it has found the handler, it has nothing left to decide before its epilogue.
bool runs_straight_to_epilogue(uint64_t at, const SegmentBytes& code) {
    constexpr int kMostInstructions = 64;
    for (int count = 0; count < kMostInstructions; ++count) {
        const Instruction instruction = Instruction::decode(word_of(code.from(at)));
        if (instruction.writes(kSp) || instruction.kind == Kind::kBranch) {
            return instruction.writes(kSp);
        }
        at += instruction.kind == Kind::kJump ? instruction.offset : kInstructionBytes;
    }
    return false;
}

// After its epilogue it moves on to the handler's frame: add sp, sp, xN.
bool moves_to_handler(const Row& row, const SegmentBytes& code) {
    const auto moves = [&](size_t index) {
        return row.start + index * kInstructionBytes < row.end &&
               (word_of(code.from(row.start), index) & 0xffe0ffff) == 0x8b2063ff;
    };
    return row.rule.cfa_register == kSp && row.rule.cfa_offset == 0 && (moves(0) || moves(1));
}

// Its CFA is no address on a stack but that of the jmp_buf or ucontext.
bool describes_jump_target(const Rule& rule) {
    return rule.cfa.empty() && rule.cfa_register == 0 && rule.cfa_offset == 0;
}

// The first of these rows opens by loading the registers in order, so the last three come late.
bool is_still_with_caller(const Row& row, uint64_t at, const SegmentBytes& code) {
    for (uint64_t done = row.start; done < at; done += kInstructionBytes) {
        const Instruction instruction = Instruction::decode(word_of(code.from(done)));
        if (instruction.writes(kFp) || instruction.writes(kLink) || instruction.writes(kSp)) {
            return false;
        }
    }
    return row.rule.find_saved(kPc);
}

}  // namespace

bool correct_for_jumps(Row& row, uint64_t at, const SegmentBytes& code) {
    Rule& rule = row.rule;
    if (can_install_handler(rule)) {
        if (runs_straight_to_epilogue(at, code)) {
            rule = {.link = Rule::Link::kCatch,
                    .cfa_register = rule.cfa_register,
                    .cfa_offset = rule.cfa_offset,
                    .lost = kAllRegisters};
        }
    } else if (describes_jump_target(rule) && is_still_with_caller(row, at, code)) {
        rule = leaf_frame();
        rule.lost = ~register_bit(kFp);
    } else if (describes_jump_target(rule) || moves_to_handler(row, code)) {
        rule = Rule::end(Ending::kStackSwitch);
    } else {
        return false;
    }
    row.start = at;
    row.end = at + kInstructionBytes;
    return true;
}

}  // namespace erecord::arm64
