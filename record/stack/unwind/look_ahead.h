#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/cursor.h"
#include "record/stack/unwind/registers.h"

namespace erecord {

enum class AheadEvent : uint8_t {
    kNone,
    kCall,
    // `pc` is now its target.
    kJump,
    // The frame pointer has just been set from the stack pointer.
    kLink,
    // The last three end the way. A return has not popped its address.
    kReturn,
    kComputedJump,
    kDeadEnd,
};

inline std::optional<uint64_t> plus(std::optional<uint64_t> value, int64_t more) {
    return value ? std::optional(*value + more) : std::nullopt;
}

// Follows 64-bit code on from a frame, to learn where the stack will be at its return. It knows
// what moves words between the registers and the stack. What else writes a register makes that
// unknown. It takes a branch only when it comes by a second time, and steps over calls.
class LookAhead {
public:
    using Event = AheadEvent;

    explicit LookAhead(const Cursor& frame);
    // Knowing no register and no word.
    LookAhead(const Arch& arch, uint64_t pc) : arch_(&arch), pc_(pc) {}

    // `code` is that at `pc`.
    Event step(std::string_view code);

    // Goes back to the last branch that it passed, and takes that. False where there is none.
    bool take_last_branch();
    bool has_moved_stack_since_branch() const;
    bool has_just_passed_branch() const { return last_fork_ && last_fork_->passed_to == pc_; }

    uint64_t pc() const { return pc_; }
    // By its DWARF number.
    std::optional<uint64_t> get(unsigned number) const { return registers_.get(number); }
    std::optional<uint64_t> sp() const { return get(arch_->sp); }
    std::optional<uint64_t> bp() const { return get(arch_->bp); }
    std::optional<uint64_t> word_at(std::optional<uint64_t> address) const;
    bool has_stored(uint64_t address) const;
    // Of a kComputedJump, and of a kCall where the CPU's port follows constants.
    std::optional<uint64_t> target() const { return target_; }
    // What a return from here would lead to, and leave of the stack.
    std::optional<uint64_t> return_address() const;
    std::optional<uint64_t> sp_after_return() const;
    // Of the frame that the frame pointer leads to.
    std::optional<uint64_t> linked_return_address() const;

    // What instructions do. A constant is what the code itself holds.
    void set(unsigned number, std::optional<uint64_t> value, bool is_constant = false);
    bool is_constant(unsigned number) const { return constants_ >> number & 1; }
    void store(std::optional<uint64_t> address, std::optional<uint64_t> value);
    void advance(int64_t bytes) { pc_ += bytes; }
    void branch(int64_t distance);
    Event call(std::optional<uint64_t> target = std::nullopt);
    Event jump_to_computed(std::optional<uint64_t> target);

private:
    struct Fork {
        uint64_t passed_to = 0;
        uint64_t target = 0;
        Registers registers;
        size_t stores = 0;
    };

    const Arch* arch_;
    StackBytes stack_;
    Registers registers_;
    uint64_t constants_ = 0;
    uint64_t pc_;
    std::optional<uint64_t> target_;
    std::vector<std::pair<uint64_t, std::optional<uint64_t>>> stored_;
    std::vector<uint64_t> branches_passed_;
    std::optional<Fork> last_fork_;
};

}  // namespace erecord
