#include "record/stack/arch/x86_64/planted_returns.h"

#include <dwarf.h>

#include "record/model/ending.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/instructions.h"
#include "record/stack/unwind/expression.h"

namespace erecord::x86 {
namespace {

using namespace std::string_view_literals;

constexpr size_t kEndBranchBytes = 4;
// mov $15,%rax; syscall, as musl and others return from a handler without unwind data.
constexpr std::string_view kSignalReturns[] = {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv,
                                               "\xb8\x0f\0\0\0\x0f\x05"sv};
constexpr size_t kSystemCallBytes = 2;

std::string_view without_end_branch(std::string_view code) {
    return code.starts_with(kEndBranch) && code.size() > kEndBranchBytes
               ? code.substr(kEndBranchBytes)
               : code;
}

Rule make_signal_rule() {
    // Where each register lies in a ucontext, in words from its first register, by DWARF number.
    constexpr uint64_t kPlaces[kRip + 1] = {13, 12, 14, 11, 9, 8, 10, 15, 0,
                                            1,  2,  3,  4,  5, 6, 7,  16};
    const auto load = [&](unsigned number) {
        constexpr uint64_t kFirstRegister = 40;
        return Expression{{DW_OP_breg7, kFirstRegister + 8 * kPlaces[number]}, {DW_OP_deref}};
    };
    Rule rule{.link = Rule::Link::kSignal, .cfa = load(kRsp)};
    for (unsigned number = 0; number <= kRip; ++number) {
        rule.computed.push_back({static_cast<uint8_t>(number), load(number)});
    }
    return rule;
}

bool is_in_signal_return(CodeView& code, uint64_t pc, bool pc_is_exact) {
    for (const std::string_view trampoline : kSignalReturns) {
        for (const size_t done :
             {size_t{0}, trampoline.size() - kSystemCallBytes, trampoline.size()}) {
            if ((done == 0 || pc_is_exact) && code.bytes_at(pc - done).starts_with(trampoline)) {
                return true;
            }
        }
    }
    return false;
}

}  // namespace

size_t signal_return_bytes(std::string_view code) {
    for (const std::string_view trampoline : kSignalReturns) {
        if (code.starts_with(trampoline)) {
            return trampoline.size();
        }
    }
    return 0;
}

bool is_fiber_exit(std::string_view code) {
    // glibc's, which loads uc_link, in 64 and in 32 bits.
    constexpr std::string_view kExits[] = {"\x48\x89\xdc\x48\x8b\x3c\x24"sv,
                                           "\x8d\x24\x9c\x83\x3c\x24\0"sv};
    code = without_end_branch(code);
    // Boost.Context's: xor %rdi,%rdi; call _exit; hlt.
    constexpr size_t kHalt = 8;
    return starts_with_any(code, kExits) ||
           (code.starts_with("\x48\x31\xff\xe8") && code.size() > kHalt && code[kHalt] == '\xf4');
}

RuleSpan planted_rule(CodeView& code, const Cursor& frame) {
    static const Rule kSignal = make_signal_rule();
    static const Rule kRoot{.ending = Ending::kComplete, .link = Rule::Link::kPlantedRoot};
    const uint64_t pc = frame.pc();
    const Rule* rule = nullptr;
    if (&frame.arch == &kX86_64 && is_in_signal_return(code, pc, frame.pc_is_exact)) {
        rule = &kSignal;
    } else if (is_fiber_exit(code.bytes_at(pc)) && (frame.pc_is_exact || !call_before(code, pc))) {
        rule = &kRoot;
    }
    // BPF asks about the byte before, which must then never be a leaf's address, as a ret's is.
    const bool can_teach = rule && !frame.pc_is_exact && !code.bytes_at(pc - 1).starts_with('\xc3');
    return {rule, can_teach};
}

// sigreturn restores the stack pointer before the instruction pointer.
bool has_left_signal_frame(const Cursor& frame) {
    constexpr uint64_t kSelectors = 184;
    constexpr uint16_t kUserCode = 0x33;
    const std::optional<uint64_t> selectors = frame.stack.read(frame.sp() + kSelectors);
    return &frame.arch == &kX86_64 && selectors && static_cast<uint16_t>(*selectors) != kUserCode;
}

}  // namespace erecord::x86
