#pragma once

#include "record/model/stack_copy.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/registers.h"

namespace erecord {

// A walk at one frame, whose caller is wanted.
struct Cursor {
    Cursor(const StackCopy& copy, const Arch& of_code);

    uint64_t pc() const { return registers.get(arch.pc).value_or(0); }
    uint64_t sp() const { return registers.get(arch.sp).value_or(0); }
    uint64_t bp() const { return registers.get(arch.bp).value_or(0); }

    // That of code without a frame, which has pushed so many bytes. 0 where it is not known.
    uint64_t return_address(uint64_t pushed_bytes = 0) const {
        const std::optional<uint64_t> word = !arch.has_link_register()
                                                 ? stack.read(sp() + pushed_bytes)
                                             : pc_is_exact ? registers.get(arch.return_column)
                                                           : std::nullopt;
        return word.value_or(0) & arch.address_mask;
    }
    // That of the frame that the frame pointer leads to.
    uint64_t linked_return_address() const {
        return stack.read(bp() + arch.word_bytes).value_or(0) & arch.address_mask;
    }

    // Moves to a caller of which no other register is known.
    void return_to(uint64_t caller_pc, uint64_t caller_sp, std::optional<uint64_t> caller_bp) {
        registers.forget(kAllRegisters);
        registers.set(arch.pc, caller_pc & arch.address_mask);
        registers.set(arch.sp, caller_sp);
        registers.set(arch.bp, caller_bp);
        pc_is_exact = false;
    }

    const Arch& arch;
    // A runtime may turn it to frames that it keeps elsewhere.
    StackBytes stack;
    const StackKind stack_kind;
    Registers registers;
    // It was interrupted, and so may be at any instruction rather than at a call.
    bool pc_is_exact;
    RuntimeWords runtime_words;
};

}  // namespace erecord
