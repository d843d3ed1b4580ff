#include "record/unwind/unwinder.h"

#include <algorithm>

#include "record/unwind/machine_code.h"

namespace erecord {
namespace {

// JIT compilers that can be profiled keep frame pointers.
RuleSpan jit_rule(const Mapping& mapping, uint64_t address, const Abi& abi) {
    static const Rule kWide = Rule::frame_pointer(kX86_64);
    static const Rule kNarrow = Rule::frame_pointer(kI386);
    static const uint32_t kKernelRule = kWide.to_kernel_rule();
    return {&abi == &kX86_64 ? &kWide : &kNarrow, kKernelRule,
            static_cast<uint16_t>(std::min<uint64_t>(address - mapping.start, UINT16_MAX)),
            static_cast<uint16_t>(std::min<uint64_t>(mapping.end - address - 1, UINT16_MAX))};
}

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
    const StackBytes stack{copy.address, bytes, abi.word_bytes};
    Registers registers = Registers::from_copy(copy, abi);
    bool pc_is_exact = copy.pc_is_exact;
    while (true) {
        const uint64_t pc = registers.get(abi.pc).value_or(0);
        const uint64_t address = pc - !pc_is_exact;
        const Mapping* mapping = code.find(address);
        if (!mapping) {
            return Ending::kUnknownMapping;
        }
        UserFrame& frame = frames.emplace_back(UserFrame{mapping, address});
        if (mapping->binary->is_anonymous()) {
            frame.span = jit_rule(*mapping, address, abi);
        } else if (UnwindTable* table = code.table(*mapping)) {
            frame.span = table->find(mapping->to_file_offset(address));
        } else {
            return Ending::kFileUnreadable;
        }
        const Rule* rule = frame.span.rule;
        if (!rule && !(rule = infer_rule(code, registers, stack, abi, pc_is_exact))) {
            return Ending::kNoUnwindData;
        }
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
        if (const std::optional<Ending> ending = step(*rule, stack, abi, registers)) {
            return *ending;
        }
        pc_is_exact = rule->link == Rule::Link::kSignal || rule->link == Rule::Link::kInterrupt;
    }
}

}  // namespace erecord
