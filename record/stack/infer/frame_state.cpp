#include "record/stack/infer/frame_state.h"

#include <algorithm>
#include <bit>

namespace erecord::infer {
namespace {

constexpr int64_t kLargestOffset = (1 << 23) - 1;
constexpr int32_t kCallAlignment = 16;

Value of_caller(unsigned number) {
    return {static_cast<uint8_t>(number)};
}

}  // namespace

Value Value::plus(int64_t more) const {
    if (more == 0) {
        return *this;
    }
    const int64_t sum = offset + more;
    return (is_address() || base == kConstant) && std::abs(sum) <= kLargestOffset
               ? Value{base, static_cast<int32_t>(sum)}
               : Value{};
}

FrameState::FrameState(const Arch& arch) : arch_(&arch) {
    for (unsigned number = 0; number < kRegisters; ++number) {
        registers_[number] = arch.preserved_by_calls >> number & 1 ? of_caller(number) : Value{};
    }
    registers_[arch.sp] = entry_sp();
    if (arch.has_link_register()) {
        registers_[arch.return_column] = of_caller(arch.return_column);
    } else {
        store(entry_sp(), of_caller(arch.return_column));
    }
}

Value FrameState::entry_sp() const {
    return {Value::kCfa, arch_->has_link_register() ? 0 : -static_cast<int>(arch_->word_bytes)};
}

template <typename Predicate>
void FrameState::drop_slots(Predicate predicate) {
    const auto dropped = std::ranges::remove_if(std::span(slots_).first(slot_count_), predicate);
    slot_count_ -= dropped.size();
    std::ranges::fill(dropped, Slot{});
}

const FrameState::Slot* FrameState::find_slot(Value value) const {
    const auto found = std::ranges::find(slots(), value, &Slot::value);
    return found != slots().end() ? &*found : nullptr;
}

std::optional<uint8_t> FrameState::find_register(Value value) const {
    const auto* found = std::ranges::find(registers_, value);
    return found != registers_.end() ? std::optional(found - registers_.begin()) : std::nullopt;
}

Value FrameState::load(Value place) const {
    const auto found = std::ranges::find(slots(), place, &Slot::place);
    return found != slots().end() ? found->value : Value{};
}

// Only the first copy of a register is its save. The CFA needs a slot only in a frame that has
// moved.
void FrameState::store(Value place, Value value) {
    if (!place.is_address() || load(place) == value) {
        return;
    }
    drop_slots([&](const Slot& slot) { return slot.place == place; });
    const auto holds_cfa = [](const Slot& slot) { return slot.value.base == Value::kCfa; };
    const bool is_kept = value.base == Value::kCfa ? place.base == Value::kMoved &&
                                                         std::ranges::none_of(slots(), holds_cfa)
                                                   : value.base < Value::kCfa && !find_slot(value);
    const bool is_callers = place.base == Value::kCfa && place.offset >= 0;
    if (is_kept && !is_callers && slot_count_ < kMostSlots) {
        slots_[slot_count_++] = {place, value};
    }
}

void FrameState::set(unsigned number, Value value) {
    if (number >= kRegisters) {
        return;
    }
    if (number == arch_->sp && !value.is_address()) {
        value = {};
        // What was measured from the last such move is worth more than a new start.
        if (get(arch_->bp).base != Value::kMoved &&
            std::ranges::count(slots(), Value::kMoved,
                               [](const Slot& slot) { return slot.place.base; }) == 0) {
            std::ranges::replace_if(
                registers_, [](Value its) { return its.base == Value::kMoved; }, Value{});
            value = {Value::kMoved};
        }
    }
    registers_[number] = value;
}

bool FrameState::is_changed_by(const Effect& effect) const {
    const auto matters = [&](unsigned number) {
        return number == arch_->sp || get(number) != Value{};
    };
    for (uint32_t left = effect.clobbered; left != 0; left &= left - 1) {
        if (matters(std::countr_zero(left))) {
            return true;
        }
    }
    return std::ranges::any_of(effect.moves(), [&](const Move& move) {
        const Value source = get(move.base).plus(move.number);
        switch (move.kind) {
            case Move::Kind::kAdd:
                return matters(move.to) || source != Value{};
            case Move::Kind::kLoad:
            case Move::Kind::kStore:
                return matters(move.to) || load(source) != Value{};
            default:
                return true;
        }
    });
}

bool FrameState::run(const Effect& effect) {
    const Value sp_before = sp();
    for (const Move& move : effect.moves()) {
        const Value base = get(move.base);
        switch (move.kind) {
            case Move::Kind::kAdd:
                if (move.to != arch_->sp || move.base != arch_->sp || base.is_address()) {
                    set(move.to, base.plus(move.number));
                }
                break;
            case Move::Kind::kLoad:
                set(move.to, load(base.plus(move.number)));
                break;
            case Move::Kind::kStore:
                if (get(move.to).base == Value::kSpentLink) {
                    return false;
                }
                store(base.plus(move.number), get(move.to));
                break;
            case Move::Kind::kConstant:
                set(move.to, Value{Value::kConstant}.plus(move.number));
                break;
            case Move::Kind::kAddRegister:
            case Move::Kind::kSubtractRegister: {
                const Value size = get(move.number);
                const int64_t sign = move.kind == Move::Kind::kAddRegister ? 1 : -1;
                set(move.to,
                    size.base == Value::kConstant ? base.plus(sign * size.offset) : Value{});
            }
        }
    }
    for (uint32_t left = effect.clobbered; left != 0; left &= left - 1) {
        set(std::countr_zero(left), {});
    }
    const Value top = sp();
    if (top.base != sp_before.base || top.offset > sp_before.offset) {
        drop_slots([&](const Slot& slot) {
            return slot.place.base == top.base ? slot.place.offset < top.offset
                                               : top.base == Value::kCfa;
        });
    }
    return top.base != Value::kCfa || top.offset <= 0;
}

FrameState::CallFit FrameState::fit_of_call() const {
    const Value top = sp();
    if (top.base != Value::kCfa) {
        if (top.offset % kCallAlignment != 0 && has_called_aligned_) {
            return CallFit::kImpossible;
        }
        return is_linked() ? CallFit::kTelling : CallFit::kPossible;
    }
    if (top.offset % kCallAlignment != 0) {
        return has_called_aligned_ ? CallFit::kImpossible : CallFit::kUnaligned;
    }
    return top.offset < entry_sp().offset && find_slot(of_caller(arch_->return_column))
               ? CallFit::kTelling
               : CallFit::kPossible;
}

void FrameState::return_from_call() {
    if (!sp().is_address()) {
        set(arch_->sp, {});
    }
    const Value top = sp();
    has_called_aligned_ |= top.is_address() && top.offset % kCallAlignment == 0;
    for (unsigned number = 0; number < kRegisters; ++number) {
        if (arch_->is_scratch(number)) {
            registers_[number] =
                number == arch_->return_column ? Value{Value::kSpentLink} : Value{};
        }
    }
    drop_slots([&](const Slot& slot) {
        return slot.place.base == top.base && slot.place.offset < top.offset;
    });
}

std::optional<FrameState> FrameState::meet(const FrameState& other) const {
    FrameState both = *this;
    for (unsigned number = 0; number < kRegisters; ++number) {
        both.registers_[number] = get(number) == other.get(number) ? get(number) : Value{};
    }
    both.drop_slots([&](const Slot& slot) { return other.load(slot.place) != slot.value; });
    both.has_called_aligned_ |= other.has_called_aligned_;
    const bool depths_differ = sp() != other.sp() && sp().base == Value::kCfa &&
                               other.sp().base == Value::kCfa && !both.is_linked();
    return depths_differ || !both.leads_to_caller() ? std::nullopt : std::optional(both);
}

bool FrameState::has_layout_of(const FrameState& other) const {
    return sp() == other.sp() && std::ranges::is_permutation(slots(), other.slots());
}

bool FrameState::has_no_frame() const {
    const unsigned column = arch_->return_column;
    return sp() == entry_sp() &&
           (arch_->has_link_register() ? get(column) : load(entry_sp())) == of_caller(column);
}

bool FrameState::is_as_at_entry() const {
    for (uint64_t left = arch_->preserved_by_calls; left != 0; left &= left - 1) {
        if (const unsigned number = std::countr_zero(left); get(number) != of_caller(number)) {
            return false;
        }
    }
    return has_no_frame();
}

int FrameState::count_lost() const {
    int count = 0;
    for (uint64_t left = arch_->preserved_by_calls; left != 0; left &= left - 1) {
        const Value value = of_caller(std::countr_zero(left));
        count += !find_slot(value) && !find_register(value);
    }
    return count;
}

bool FrameState::is_linked() const {
    return load(get(arch_->bp)) == of_caller(arch_->bp);
}

bool FrameState::leads_to_caller() const {
    const Value caller = of_caller(arch_->return_column);
    const auto is_cfa = [](Value value) { return value.base == Value::kCfa; };
    const bool can_reach_moved = sp().base == Value::kMoved || get(arch_->bp).base == Value::kMoved;
    return (find_slot(caller) || find_register(caller)) &&
           (is_cfa(sp()) || std::ranges::any_of(registers_, is_cfa) ||
            (can_reach_moved && std::ranges::any_of(slots(), is_cfa, &Slot::value)));
}

}  // namespace erecord::infer
