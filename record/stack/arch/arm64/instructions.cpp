#include "record/stack/arch/arm64/instructions.h"

#include "record/stack/arch/arm64/decoder.h"

namespace erecord::arm64 {
namespace {

using Kind = Instruction::Kind;

// `nop`, `bti` and others that older CPUs pass over.
bool is_hint(uint32_t word) {
    return (word & 0xfffff01f) == 0xd503201f;
}

}  // namespace

bool follows_call(CodeView& code, uint64_t return_address) {
    return return_address % kInstructionBytes == 0 &&
           Instruction::decode(word_of(code.bytes_at(return_address - kInstructionBytes))).kind ==
               Kind::kCall;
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

std::vector<uint64_t> branch_targets(std::string_view code, uint64_t address, bool with_calls) {
    std::vector<uint64_t> targets;
    for (size_t index = 0; index < code.size() / kInstructionBytes; ++index) {
        const Instruction instruction = Instruction::decode(word_of(code, index));
        const Kind kind = instruction.kind;
        if (instruction.base == kNoRegister &&
            (kind == Kind::kJump || kind == Kind::kBranch || (with_calls && kind == Kind::kCall))) {
            targets.push_back(address + index * kInstructionBytes + instruction.offset);
        }
    }
    return targets;
}

bool is_signal_return(std::string_view code) {
    constexpr uint32_t kReturnFromSignal = 139;
    return word_of(code) == choose_system_call(kReturnFromSignal) &&
           word_of(code, 1) == kSystemCall;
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
