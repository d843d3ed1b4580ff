#include "record/stack/arch/arm64/planted_returns.h"

#include <dwarf.h>

#include "record/model/ending.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/arch/arm64/instructions.h"
#include "record/stack/unwind/expression.h"

namespace erecord::arm64 {
namespace {

Rule make_signal_rule() {
    const auto load = [](unsigned number) {
        return Expression{{DW_OP_breg31, kSignalRegisters + kWord * number}, {DW_OP_deref}};
    };
    Rule rule{.link = Rule::Link::kSignal, .cfa = load(kSp)};
    for (uint8_t number = 0; number <= kPc; ++number) {
        rule.computed.push_back({number, load(number)});
    }
    return rule;
}

// Its system call returns to just past it.
bool is_in_signal_return(CodeView& code, const Cursor& frame) {
    const uint64_t most_done = frame.pc_is_exact ? 2 * kInstructionBytes : 0;
    for (uint64_t done = 0; done <= most_done; done += kInstructionBytes) {
        if (is_signal_return(code.bytes_at(frame.pc() - done))) {
            return true;
        }
    }
    return false;
}

}  // namespace

RuleSpan planted_rule(CodeView& code, const Cursor& frame) {
    static const Rule kSignal = make_signal_rule();
    static const Rule kRoot{.ending = Ending::kComplete, .link = Rule::Link::kPlantedRoot};
    const Rule* rule = nullptr;
    if (is_in_signal_return(code, frame)) {
        rule = &kSignal;
    } else if (!frame.pc_is_exact && is_fiber_exit(code.bytes_at(frame.pc())) &&
               !follows_call(code, frame.pc())) {
        rule = &kRoot;
    }
    // BPF asks about the byte before, which is in the middle of an instruction and so no leaf's.
    return {rule, rule && !frame.pc_is_exact};
}

// sigreturn restores the stack pointer before the program counter. The saved registers are followed
// by a record of the vector registers, which opens with this number.
bool has_left_signal_frame(const Cursor& frame) {
    constexpr uint64_t kFirstRecord = 592;
    constexpr uint32_t kVectorsMagic = 0x46508001;
    const std::optional<uint64_t> header = frame.stack.read(frame.sp() + kFirstRecord);
    return !header || static_cast<uint32_t>(*header) != kVectorsMagic;
}

}  // namespace erecord::arm64
