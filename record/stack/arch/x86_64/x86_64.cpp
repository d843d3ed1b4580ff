#include <elf.h>

#include "record/model/stack_copy.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/decoder.h"
#include "record/stack/arch/x86_64/effects.h"
#include "record/stack/arch/x86_64/execution.h"
#include "record/stack/arch/x86_64/file_rows.h"
#include "record/stack/arch/x86_64/inferred_rules.h"
#include "record/stack/arch/x86_64/instructions.h"
#include "record/stack/arch/x86_64/planted_returns.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/code_view.h"

namespace erecord::x86 {

namespace {

// ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15.
constexpr PerfRegister kPerfRegisters[] = {
    {0, 0},  {1, 3},  {2, 2},   {3, 1},   {4, 4},   {5, 5},   {6, kRbp}, {7, kRsp}, {8, kRip},
    {16, 8}, {17, 9}, {18, 10}, {19, 11}, {20, 12}, {21, 13}, {22, 14},  {23, 15},
};
constexpr uint8_t kWideRegisters[] = {0, 2, 1, 3, kRsp, kRbp, 4, 5, kRip};

constexpr Arch with_instructions(Arch arch) {
    arch.longest_instruction = kLongestInstruction;
    arch.open_rows = open_rows;
    arch.planted_rule = planted_rule;
    arch.infer_rule = infer_rule;
    arch.call_before = [](CodeView& code, uint64_t return_address) {
        return call_before(code, return_address);
    };
    arch.is_fiber_exit = is_fiber_exit;
    arch.has_left_signal_frame = has_left_signal_frame;
    arch.find_branches = find_branches;
    return arch;
}

// Retpolines, and what they return through.
constexpr std::string_view kKernelThunkWords[] = {"_thunk", "_safe_ret"};

}  // namespace

constinit const Arch kX86_64 = with_instructions({
    .elf_machine = EM_X86_64,
    .name = "x86_64",
    .stat_bytes = 144,
    .jump_buffer_bytes = 200,
    .bp = kRbp,
    .sp = kRsp,
    .pc = kRip,
    .return_column = kRip,
    .preserved_by_calls = 1U << 3 | 1U << kRbp | 0xfU << 12,
    .perf_registers = kPerfRegisters,
    .interrupt_entry_prefix = "asm_",
    .kernel_thunk_words = kKernelThunkWords,
    .narrow = &kI386,
    .effect_at = effect_at,
    .execute = execute,
    .simplify = simplify,
});

constinit const Arch kI386 = with_instructions({
    .elf_machine = EM_386,
    .name = "i686",
    .word_bytes = 4,
    .bp = 5,
    .sp = 4,
    .pc = 8,
    .return_column = 8,
    .preserved_by_calls = 1U << 3 | 1U << 5 | 1U << 6 | 1U << 7,
    .wide_registers = kWideRegisters,
});

}  // namespace erecord::x86
