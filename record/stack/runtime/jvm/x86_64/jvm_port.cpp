#include "record/stack/runtime/jvm/x86_64/jvm_port.h"

#include "format/base/byte_reader.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/decoder.h"
#include "record/stack/runtime/jvm/layout.h"

namespace erecord::jvm {
namespace {

Conventions conventions_of(uint32_t version) {
    return {.slots = version == 8 ? Slots{.pool_cache = 5, .locals = 6, .bytecode = 7, .last = 8}
                                  : Slots{.pool_cache = 6, .locals = 7, .bytecode = 8, .last = 9},
            .thrower_register = 1,
            .method_register = 3,
            .sender_register = 13,
            .bytecode_register = 13};
}

// HotSpot calls directly, through a register that it has just loaded, or through a variable.
std::optional<uint64_t> call_target(TargetMemory& memory, uint64_t pc) {
    constexpr size_t kLongestCall = 13;
    const std::string before = read_bytes(memory, pc - kLongestCall, kLongestCall);
    const auto from = [&](size_t bytes) { return ecap::ByteReader(before, kLongestCall - bytes); };
    if (before.starts_with("\x49\xba") && before.ends_with("\x41\xff\xd2")) {
        return from(11).u64();
    }
    if (from(5).u8() == 0xe8) {
        return pc + from(4).read<int32_t>();
    }
    for (const size_t bytes : {2, 3, 6}) {
        const auto call = x86::decode(ecap::slice(before, kLongestCall - bytes));
        if (call && call->length == bytes && call->map == x86::Instruction::Map::kPlain &&
            call->opcode == 0xff && call->reg % 8 == 2) {
            return 0;
        }
    }
    return std::nullopt;
}

// mov rsp, [r15 + offset]
std::optional<uint32_t> read_return_barrier(TargetMemory& memory, uint64_t pc) {
    constexpr unsigned kEncodedSp = 4;
    constexpr unsigned kThreadRegister = 15;
    const auto first = x86::decode(read_bytes(memory, pc, x86::kLongestInstruction));
    if (!first || first->opcode != 0x8b || first->reg != kEncodedSp || !first->is_based ||
        first->rm != kThreadRegister) {
        return std::nullopt;
    }
    return first->displacement;
}

}  // namespace

const Port kX86_64Port{x86::kX86_64, conventions_of, call_target, read_return_barrier};

}  // namespace erecord::jvm
