#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "record/stack/arch/x86_64/decoder.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/registers.h"

namespace erecord::x86 {

// Follows 64-bit code on from a frame, to learn where the stack will be at its return. It knows
// what moves words between the registers and the stack. What else writes a register makes that
// unknown. It takes a branch only when it comes by a second time, and steps over calls.
class LookAhead {
public:
    enum class Event : uint8_t {
        kNone,
        kCall,
        // `pc` is now its target.
        kJump,
        // The frame pointer has just been set to the stack pointer.
        kLink,
        // The last three end the way. A return has not popped its address.
        kReturn,
        kComputedJump,
        kDeadEnd,
    };

    explicit LookAhead(const Cursor& frame)
        : stack_(frame.stack), registers_(frame.registers), pc_(frame.pc()) {}

    // `code` is that at `pc`.
    Event step(std::string_view code);

    // Goes back to the last branch that it passed, and takes that. False where there is none.
    bool take_last_branch();
    bool has_moved_stack_since_branch() const;

    uint64_t pc() const { return pc_; }
    // By its DWARF number.
    std::optional<uint64_t> get(unsigned number) const { return registers_.get(number); }
    void set(unsigned number, uint64_t value) { registers_.set(number, value); }
    std::optional<uint64_t> word_at(std::optional<uint64_t> address) const;
    // Of a kComputedJump.
    std::optional<uint64_t> target() const { return target_; }

private:
    struct Fork {
        uint64_t target = 0;
        Registers registers;
        size_t stores = 0;
    };

    Event run_plain(const Instruction& instruction);
    Event run_escaped(const Instruction& instruction);
    Event run_move(const Instruction& instruction);
    Event run_group_five(const Instruction& instruction);
    void run_arithmetic(const Instruction& instruction);
    Event call();
    void branch(int64_t distance);

    std::optional<uint64_t> value_of(unsigned encoded) const;
    void assign(unsigned encoded, std::optional<uint64_t> value);
    std::optional<uint64_t> address_in(const Instruction& instruction) const;
    std::optional<uint64_t> operand_of(const Instruction& instruction) const;
    void store(const Instruction& instruction, std::optional<uint64_t> value);
    void push(std::optional<uint64_t> value);
    std::optional<uint64_t> pop();

    const StackBytes& stack_;
    Registers registers_;
    uint64_t pc_;
    std::optional<uint64_t> target_;
    std::vector<std::pair<uint64_t, std::optional<uint64_t>>> stored_;
    std::vector<uint64_t> branches_passed_;
    std::optional<Fork> last_fork_;
};

}  // namespace erecord::x86
