#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/effect.h"

namespace erecord::infer {

// What a register or a word of the stack holds, in terms of the function's entry.
struct Value {
    // Any lower base is a register's number: this is what the caller had in it.
    enum Base : uint8_t {
        kCfa = 0xf0,
        // The stack pointer, as it was when it had last moved by an unknown distance.
        kMoved,
        kConstant,
        // What a call has left in the link register.
        kSpentLink,
        kUnknown,
    };

    bool is_address() const { return base == kCfa || base == kMoved; }
    Value plus(int64_t more) const;
    bool operator==(const Value&) const = default;

    uint8_t base : 8 = kUnknown;
    int32_t offset : 24 = 0;
};

// Where a function has its frame and its caller's registers, at one instruction.
class FrameState {
public:
    struct Slot {
        Value place;
        Value value;

        bool operator==(const Slot&) const = default;
    };
    enum class CallFit : uint8_t {
        // Only code that began at a function's entry would call with such a frame.
        kTelling,
        kPossible,
        // Compilers call so only their own code, and only in a function that makes no other call.
        kUnaligned,
        kImpossible,
    };

    explicit FrameState(const Arch& arch);

    // False for what no function does from this state. A call is left to `return_from_call`.
    bool run(const Effect& effect);
    // Whether `run` would do anything, which for most instructions it would not.
    bool is_changed_by(const Effect& effect) const;
    CallFit fit_of_call() const;
    void return_from_call();
    // What holds on both paths. Empty where they disagree about the frame.
    std::optional<FrameState> meet(const FrameState& other) const;

    bool has_layout_of(const FrameState& other) const;
    // The stack and the return address are as they were at the entry.
    bool has_no_frame() const;
    // So are the registers that calls preserve.
    bool is_as_at_entry() const;
    // How many of those are neither in a register nor in a slot.
    int count_lost() const;
    bool has_popped_return_address() const {
        return sp().base == Value::kCfa && sp().offset > entry_sp().offset;
    }
    // The frame pointer points at its caller's value.
    bool is_linked() const;
    // Otherwise the code has gone to another stack, or given up its return address.
    bool leads_to_caller() const;

    const Arch& arch() const { return *arch_; }
    Value get(unsigned number) const {
        return number < registers_.size() ? registers_[number] : Value{};
    }
    Value sp() const { return get(arch_->sp); }
    std::span<const Slot> slots() const { return {slots_.data(), slot_count_}; }
    // The slot, or else the lowest register, that holds it.
    const Slot* find_slot(Value value) const;
    std::optional<uint8_t> find_register(Value value) const;

    bool operator==(const FrameState&) const = default;

private:
    static constexpr size_t kRegisters = 32;
    static constexpr size_t kMostSlots = 14;

    Value entry_sp() const;
    Value load(Value place) const;
    void store(Value place, Value value);
    void set(unsigned number, Value value);
    template <typename Predicate>
    void drop_slots(Predicate predicate);

    const Arch* arch_;
    std::array<Value, kRegisters> registers_;
    std::array<Slot, kMostSlots> slots_;
    uint8_t slot_count_ = 0;
    bool has_called_aligned_ = false;
};

}  // namespace erecord::infer
