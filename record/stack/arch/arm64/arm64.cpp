#include <elf.h>

#include <array>

#include "record/model/stack_copy.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/arch/arm64/effects.h"
#include "record/stack/arch/arm64/execution.h"
#include "record/stack/arch/arm64/file_rows.h"
#include "record/stack/arch/arm64/inferred_rules.h"
#include "record/stack/arch/arm64/instructions.h"
#include "record/stack/arch/arm64/planted_returns.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/registers.h"

namespace erecord::arm64 {

namespace {

// perf events number them as DWARF does.
constexpr auto kPerfRegisters = [] {
    std::array<PerfRegister, kPc + 1> registers{};
    for (uint8_t number = 0; number <= kPc; ++number) {
        registers[number] = {number, number};
    }
    return registers;
}();

}  // namespace

constinit const Arch kArm64{
    .elf_machine = EM_AARCH64,
    .name = "aarch64",
    // A program gets higher addresses only by asking for them. A signature lies above them.
    .address_mask = register_bit(48) - 1,
    .stat_bytes = 128,
    .jump_buffer_bytes = 312,
    .bp = kFp,
    .sp = kSp,
    .pc = kPc,
    .return_column = kLink,
    .preserved_by_calls = register_bit(kFp + 1) - register_bit(19),
    .perf_registers = kPerfRegisters,
    .interrupt_entry_prefix = "el1",
    .longest_instruction = kInstructionBytes,
    .open_rows = open_rows,
    .planted_rule = planted_rule,
    .infer_rule = infer_rule,
    .call_before = call_before,
    .is_fiber_exit = is_fiber_exit,
    .has_left_signal_frame = has_left_signal_frame,
    .find_branches = find_branches,
    .effect_at = effect_at,
    .execute = execute,
    .simplify = simplify,
};

}  // namespace erecord::arm64
