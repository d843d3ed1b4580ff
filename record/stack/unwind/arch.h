#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "record/model/kernel_walker.h"
#include "record/model/mapping.h"
#include "record/model/stack_copy.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

class CodeView;
class LookAhead;
class RowSource;
enum class AheadEvent : uint8_t;
struct Cursor;
struct Effect;
struct ElfCode;
struct MachineCode;

struct Call {
    // 0 for a call through a register, memory or a PLT stub.
    uint64_t target = 0;
};

struct Branch {
    // Within the instruction.
    uint64_t from = 0;
    uint64_t to = 0;
};

// All that a CPU decides. Registers go by their DWARF numbers.
struct Arch {
    uint16_t elf_machine = 0;
    // As `uname -m` spells it.
    std::string_view name;
    unsigned word_bytes = 8;
    // The smallest that it has.
    uint64_t page_bytes = 4096;
    // What is left of a return address without its tag or signature.
    uint64_t address_mask = UINT64_MAX;

    // Of the C library's `struct stat` and `jmp_buf`, which runtimes have among their variables.
    unsigned stat_bytes = 0;
    unsigned jump_buffer_bytes = 0;

    // No register that the unwinder knows has a higher number than `pc`.
    unsigned bp = 0, sp = 0, pc = 0;
    // Where unwind data keeps the return address: `pc`, or a link register.
    unsigned return_column = 0;
    uint64_t preserved_by_calls = 0;
    std::span<const PerfRegister> perf_registers;

    // Opens the names of the kernel's functions that an interrupt enters, if any does.
    std::string_view interrupt_entry_prefix;
    // Parts of the names of those that jump by putting their target in a return address's place.
    std::span<const std::string_view> kernel_thunk_words;

    // That of the 32-bit programs which such a machine runs, or null.
    const Arch* narrow = nullptr;
    // Of one like that: for each register, which of the machine's holds it.
    std::span<const uint8_t> wide_registers;

    // What follows reads its instructions. Only the last three may be null.
    unsigned longest_instruction = 0;

    // A file's unwind rows, corrected where compilers or libraries are known to be wrong.
    std::unique_ptr<RowSource> (*open_rows)(const ElfCode& file) = nullptr;
    // For a frame whose return address no call has pushed. `rule` is null for any other.
    RuleSpan (*planted_rule)(CodeView& code, const Cursor& frame) = nullptr;
    // For code that has neither unwind data nor an answer of the analysis. It leads to a caller
    // only where the instructions and the stack bear that out.
    RuleSpan (*infer_rule)(CodeView& code, const Mapping& mapping, const Cursor& frame) = nullptr;
    // Empty where the address follows no call.
    std::optional<Call> (*call_before)(CodeView& code, uint64_t return_address) = nullptr;
    // Whether this is the start of code that a fiber's first function returns to.
    bool (*is_fiber_exit)(std::string_view code) = nullptr;
    // Whether a thread that is still in the signal trampoline has its old stack pointer back.
    bool (*has_left_signal_frame)(const Cursor& frame) = nullptr;
    // The jumps of the code at `address`, or also its calls. Some may be false.
    std::vector<Branch> (*find_branches)(std::string_view code, uint64_t address,
                                         bool with_calls) = nullptr;
    // What the instruction at `address` does. Null for 32-bit code.
    Effect (*effect_at)(const MachineCode& text, uint64_t address) = nullptr;
    // Does to `ahead` what the first instruction of `code` does. Null for 32-bit code.
    AheadEvent (*execute)(LookAhead& ahead, std::string_view code) = nullptr;
    // The same rule as the kernel would follow it, or kNone. Null where that walks no such code.
    SimpleRule (*simplify)(const Rule& rule) = nullptr;

    // Whether the rule's CFA comes from a register that any callee may change.
    bool rests_on_scratch_register(const Rule& rule) const {
        return rule.cfa.empty() ? is_scratch(rule.cfa_register) : reads_scratch(rule.cfa);
    }
    bool follows_call(CodeView& code, uint64_t return_address) const {
        return call_before(code, return_address).has_value();
    }
    bool has_link_register() const { return return_column != pc; }
    SampledRegisters sampled_registers() const { return {perf_registers, sp}; }

    bool is_scratch(uint64_t number) const {
        return number < pc && number != sp && !(preserved_by_calls >> number & 1);
    }
    bool reads_scratch(const Expression& expression) const;
};

}  // namespace erecord
