#include "record/unwind/unwinder.h"

#include <utility>

#include "record/unwind/inferred_rules.h"

namespace erecord {
namespace {

// Replaces `registers` with the caller's, or says why not.
std::optional<Ending> step(const Rule& rule, const StackBytes& stack, const Abi& abi,
                           Registers& registers) {
    std::optional<uint64_t> cfa;
    if (!rule.cfa.empty()) {
        cfa = evaluate(rule.cfa, registers, stack, std::nullopt);
    } else if (const auto base = registers.get(rule.cfa_register)) {
        cfa = *base + rule.cfa_offset;
    }
    if (!cfa) {
        return rule.cfa.empty() ? Ending::kBadFrame : Ending::kStackNotCopied;
    }
    // Stacks grow down. Equal is possible in vfork, which keeps its return address in a register.
    const bool may_leave =
        rule.link == Rule::Link::kSignal || rule.link == Rule::Link::kStackSwitch;
    if (*cfa < registers.get(abi.sp) && !may_leave) {
        return Ending::kBadFrame;
    }
    Registers caller = registers;
    caller.keep_only(abi.preserved_by_calls);
    caller.set(abi.sp, cfa);
    for (const SavedRegister& saved : rule.saved) {
        // A copy may lack what lies below the stack pointer. An epilogue has popped that already.
        if (saved.value.empty() && saved.number != abi.pc &&
            *cfa + saved.cfa_offset < stack.address) {
            continue;
        }
        caller.set(saved.number, saved.value.empty()
                                     ? stack.read(*cfa + saved.cfa_offset)
                                     : evaluate(saved.value, registers, stack, cfa));
    }
    const std::optional<uint64_t> pc = caller.get(abi.pc);
    if (!pc) {
        return Ending::kStackNotCopied;
    }
    if (*pc == 0 || (pc == registers.get(abi.pc) && cfa == registers.get(abi.sp))) {
        return Ending::kBadFrame;
    }
    registers = caller;
    return std::nullopt;
}

}  // namespace

Ending unwind(CodeView& code, const stack_copy& copy, std::span<const std::byte> bytes,
              const Abi& abi, size_t max_depth, std::vector<UserFrame>& frames) {
    const StackBytes stack{copy.address, bytes, abi.word_bytes, copy.gap_address, copy.gap_bytes};
    Registers registers = Registers::from_copy(copy, abi);
    bool pc_is_exact = copy.pc_is_exact;
    uint64_t goroutine_sp = copy.goroutine_sp;
    if (copy.code_bytes != 0) {
        code.remember(copy.registers[DWARF_PC] - CODE_REACH_BYTES, {copy.code, sizeof(copy.code)});
    }
    while (true) {
        const uint64_t pc = registers.get(abi.pc).value_or(0);
        const uint64_t address = pc - !pc_is_exact;
        const Mapping* mapping = code.find(address);
        if (!mapping) {
            return Ending::kUnknownMapping;
        }
        UserFrame& frame = frames.emplace_back(UserFrame{mapping, address});
        if (UnwindTable* table = code.table(*mapping)) {
            frame.span = table->find(mapping->to_file_offset(address));
        } else if (!mapping->binary->is_anonymous()) {
            return Ending::kFileUnreadable;
        }
        // The signal trampoline ends with its system call, so that returns to just past it.
        const Rule* before = !frame.span.rule && pc_is_exact ? code.rule_at(pc - 1) : nullptr;
        if (before && before->link == Rule::Link::kSignal) {
            frame = {mapping, pc - 1, {before}};
        } else if (!frame.span.rule) {
            frame.span = infer_rule(code, *mapping, {registers, stack, abi, pc_is_exact});
        }
        const Rule* rule = frame.span.rule;
        if (rule->link == Rule::Link::kSignal && !pc_is_exact) {
            // Nothing called the trampoline, so its address needs no moving back.
            frame.address = pc;
            frame.span.bytes_before = 1;
            frame.span.bytes_after = 0;
        }
        if (rule->ending) {
            return *rule->ending;
        }
        if (frames.size() >= max_depth) {
            return Ending::kTruncated;
        }
        if (rule->link == Rule::Link::kGoroutine) {
            // It tells of the innermost switch only, and callbacks from C nest them.
            if (goroutine_sp == 0) {
                return Ending::kStackSwitch;
            }
            registers.set(abi.sp, std::exchange(goroutine_sp, 0));
        }
        if (const std::optional<Ending> ending = step(*rule, stack, abi, registers)) {
            return *ending;
        }
        pc_is_exact = rule->link == Rule::Link::kSignal || rule->link == Rule::Link::kInterrupt;
    }
}

}  // namespace erecord
