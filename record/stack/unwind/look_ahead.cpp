#include "record/stack/unwind/look_ahead.h"

#include <algorithm>
#include <ranges>

namespace erecord {
namespace {

constexpr int64_t kWord = 8;
// Each load searches them. Saving all registers takes far fewer.
constexpr size_t kMostStores = 512;

}  // namespace

LookAhead::LookAhead(const Cursor& frame)
    : arch_(&frame.arch), stack_(frame.stack), registers_(frame.registers), pc_(frame.pc()) {
    if (!frame.pc_is_exact) {
        registers_.forget(register_bit(arch_->return_column));
    }
}

AheadEvent LookAhead::step(std::string_view code) {
    return stored_.size() > kMostStores ? Event::kDeadEnd : arch_->execute(*this, code);
}

bool LookAhead::take_last_branch() {
    const std::optional<Fork> fork = std::exchange(last_fork_, std::nullopt);
    if (fork) {
        pc_ = fork->target;
        registers_ = fork->registers;
        constants_ = 0;
        stored_.resize(fork->stores);
    }
    return fork.has_value();
}

bool LookAhead::has_moved_stack_since_branch() const {
    return !last_fork_ || last_fork_->registers.get(arch_->sp) != sp();
}

std::optional<uint64_t> LookAhead::word_at(std::optional<uint64_t> address) const {
    for (const auto& [place, value] : std::views::reverse(stored_)) {
        if (place == address) {
            return value;
        }
    }
    return address ? stack_.read(*address) : std::nullopt;
}

bool LookAhead::has_stored(uint64_t address) const {
    return std::ranges::any_of(stored_, [=](const auto& store) { return store.first == address; });
}

std::optional<uint64_t> LookAhead::return_address() const {
    const auto word = arch_->has_link_register() ? get(arch_->return_column) : word_at(sp());
    return word ? std::optional(*word & arch_->address_mask) : std::nullopt;
}

std::optional<uint64_t> LookAhead::sp_after_return() const {
    return plus(sp(), arch_->has_link_register() ? 0 : kWord);
}

std::optional<uint64_t> LookAhead::linked_return_address() const {
    const std::optional<uint64_t> word = word_at(plus(bp(), kWord));
    return word ? std::optional(*word & arch_->address_mask) : std::nullopt;
}

void LookAhead::set(unsigned number, std::optional<uint64_t> value, bool is_constant) {
    registers_.set(number, value);
    constants_ = (constants_ & ~register_bit(number)) | uint64_t{is_constant} << number;
}

void LookAhead::store(std::optional<uint64_t> address, std::optional<uint64_t> value) {
    if (address) {
        stored_.emplace_back(*address, value);
    }
}

void LookAhead::branch(int64_t distance) {
    if (const auto passed = std::ranges::find(branches_passed_, pc_);
        passed != branches_passed_.end()) {
        branches_passed_.erase(passed);
        pc_ += distance;
    } else {
        branches_passed_.push_back(pc_);
        last_fork_ = {pc_, pc_ + distance, registers_, stored_.size()};
    }
}

AheadEvent LookAhead::call(std::optional<uint64_t> target) {
    registers_.forget(~(arch_->preserved_by_calls | register_bit(arch_->sp)));
    constants_ = 0;
    target_ = target;
    return Event::kCall;
}

AheadEvent LookAhead::jump_to_computed(std::optional<uint64_t> target) {
    target_ = target;
    return Event::kComputedJump;
}

}  // namespace erecord
