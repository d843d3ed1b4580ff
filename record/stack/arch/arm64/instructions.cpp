#include "record/stack/arch/arm64/instructions.h"

#include "record/stack/arch/arm64/decoder.h"

namespace erecord::arm64 {
namespace {

using Kind = Instruction::Kind;

}  // namespace

std::optional<Call> call_before(CodeView& code, uint64_t return_address) {
    const uint64_t address = return_address - kInstructionBytes;
    const Instruction call = Instruction::decode(word_of(code.bytes_at(address)));
    if (address % kInstructionBytes != 0 || call.kind != Kind::kCall) {
        return std::nullopt;
    }
    return Call{call.base == kNoRegister ? address + call.offset : 0};
}

bool is_fiber_exit(std::string_view code) {
    constexpr uint32_t kLoadNextContext = 0xaa1303e0, kZeroStatus = 0xd2800000;
    const size_t start = is_hint(word_of(code));
    const uint32_t first = word_of(code, start);
    const uint32_t second = word_of(code, start + 1);
    // glibc's: mov x0, x19; cbnz x0, setcontext. Boost.Context's: mov x0, #0; bl _exit.
    return (first == kLoadNextContext && (second & 0xff00001f) == 0xb5000000) ||
           (first == kZeroStatus && (second & 0xfc000000) == 0x94000000);
}

std::vector<Branch> find_branches(std::string_view code, uint64_t address, bool with_calls) {
    std::vector<Branch> branches;
    for (size_t index = 0; index < code.size() / kInstructionBytes; ++index) {
        const Instruction instruction = Instruction::decode(word_of(code, index));
        const Kind kind = instruction.kind;
        if (instruction.base == kNoRegister &&
            (kind == Kind::kJump || kind == Kind::kBranch || (with_calls && kind == Kind::kCall))) {
            const uint64_t from = address + index * kInstructionBytes;
            branches.push_back({from, from + instruction.offset});
        }
    }
    return branches;
}

bool ends_stub(uint32_t before, const Instruction& jump) {
    constexpr uint32_t kAuthenticateX17 = 0xd503219f;
    const bool adds_to_x16 = (before & 0xffc003ff) == 0x91000210;
    const bool loads_literal = (before & 0xff00001e) == 0x58000010;
    return (jump.base == 16 || jump.base == 17) &&
           (adds_to_x16 || loads_literal || before == kAuthenticateX17);
}

bool is_signal_return(std::string_view code) {
    constexpr uint32_t kReturnFromSignal = 139;
    return word_of(code) == choose_system_call(kReturnFromSignal) &&
           word_of(code, 1) == kSystemCall;
}

bool runs_thread_and_exits(std::string_view code) {
    constexpr uint32_t kExit = 93;
    return Instruction::decode(word_of(code)).kind == Kind::kCall &&
           word_of(code, 1) == choose_system_call(kExit) && word_of(code, 2) == kSystemCall;
}

bool is_clone(std::string_view code) {
    constexpr uint32_t kClone = 220, kClone3 = 435;
    // After vfork, which goes on with `cmn`, the child is on its parent's stack.
    constexpr uint32_t kCompareResult = 0xf100001f, kCompareWithZero = 0xeb1f001f;
    const uint32_t choice = word_of(code);
    const uint32_t next = word_of(code, 2);
    return (choice == choose_system_call(kClone) || choice == choose_system_call(kClone3)) &&
           word_of(code, 1) == kSystemCall &&
           (next == kCompareResult || next == kCompareWithZero ||
            (next & 0xfe00001f) == 0xb4000000);
}

}  // namespace erecord::arm64
