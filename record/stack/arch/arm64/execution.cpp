#include "record/stack/arch/arm64/execution.h"

#include <bit>

#include "record/stack/arch/arm64/bits.h"
#include "record/stack/arch/arm64/decoder.h"

namespace erecord::arm64 {
namespace {

using Event = AheadEvent;
using Kind = Instruction::Kind;

// The operand of `and` and `orr`: a rotated run of ones. Empty where a shorter pattern repeats.
std::optional<uint64_t> mask_of(Bits bits) {
    const uint64_t ones = (uint64_t{2} << bits.field(10, 6)) - 1;
    const auto turns = static_cast<int>(bits.field(16, 6));
    if (bits.has(kIsWide) != bits.has(22) || (!bits.has(kIsWide) && bits.has(15))) {
        return std::nullopt;
    }
    return bits.has(kIsWide) ? std::rotr(ones, turns)
                             : std::rotr(static_cast<uint32_t>(ones), turns);
}

// One instruction.
class Execution {
public:
    Execution(LookAhead& ahead, uint32_t word)
        : ahead_(ahead), bits_(word), instruction_(Instruction::decode(word)), pc_(ahead.pc()) {}

    Event run() {
        ahead_.advance(kInstructionBytes);
        const auto distance = static_cast<int64_t>(instruction_.offset - kInstructionBytes);
        const uint8_t base = instruction_.base;
        switch (instruction_.kind) {
            case Kind::kAdd:
                assign(plus(ahead_.get(base), instruction_.offset), is_constant(base));
                return instruction_.first == kFp && base == kSp ? Event::kLink : Event::kNone;
            case Kind::kBranch:
                ahead_.branch(distance);
                return Event::kNone;
            case Kind::kCall:
                return ahead_.call(base == kNoRegister ? pc_ + instruction_.offset
                                                       : ahead_.get(base));
            case Kind::kJump:
            case Kind::kReturn:
                return jump(distance);
            case Kind::kTrap:
                return Event::kDeadEnd;
            default:
                if (!compute() && !move_vectors()) {
                    transfer();
                }
                return Event::kNone;
        }
    }

private:
    bool is_constant(uint8_t number) const {
        return number != kNoRegister && ahead_.is_constant(number);
    }

    void set(uint8_t number, std::optional<uint64_t> value, bool is_constant = false) {
        if (number != kNoRegister) {
            ahead_.set(number, value, is_constant && value);
        }
    }

    void assign(std::optional<uint64_t> value, bool is_constant = false) {
        set(instruction_.first,
            value && !bits_.has(kIsWide) ? std::optional<uint64_t>(*value & UINT32_MAX) : value,
            is_constant);
    }

    // A far jump goes through a register.
    Event jump(int64_t distance) {
        const uint8_t base = instruction_.base;
        const std::optional<uint64_t> target = ahead_.get(base);
        if (base == kLink) {
            return Event::kReturn;
        }
        if (base != kNoRegister && !is_constant(base)) {
            return ahead_.jump_to_computed(target);
        }
        ahead_.advance(target ? static_cast<int64_t>(*target - ahead_.pc()) : distance);
        return Event::kJump;
    }

    // What makes an address, or the size of a frame.
    bool compute() {
        if (bits_.are(0x10000000, 0x1f000000)) {
            const int64_t steps = int64_t{bits_.signed_field(5, 19)} * 4 + bits_.field(29, 2);
            const uint64_t page = kArm64.page_bytes;
            set(instruction_.first, bits_.has(31) ? (pc_ / page + steps) * page : pc_ + steps,
                true);
        } else if (bits_.are(0x12800000, 0x1f800000)) {
            move_quarter();
        } else if (bits_.are(0x320003e0, 0x7f8003e0)) {
            assign(mask_of(bits_), true);
        } else if (bits_.are(0x12000000, 0x7f800000)) {
            const auto value = ahead_.get(bits_.register_or_zero(kBase));
            const auto mask = mask_of(bits_);
            assign(value && mask ? std::optional(*value & *mask) : std::nullopt);
        } else if (bits_.are(0x8b206000, 0xbfe0e000)) {
            add(bits_.register_or_sp(kBase), bits_.field(10, 3));
        } else if (bits_.are(0x8b000000, 0xbfe00000)) {
            add(bits_.register_or_zero(kBase), bits_.field(10, 6));
        } else {
            return false;
        }
        return true;
    }

    // `movn`, `movz`, and `movk`, which keeps the other three.
    void move_quarter() {
        const unsigned shift = 16 * bits_.field(21, 2);
        const uint64_t quarter = uint64_t{bits_.field(5, 16)} << shift;
        if (!bits_.has(29)) {
            assign(bits_.has(30) ? quarter : ~quarter, true);
        } else if (const std::optional<uint64_t> old = ahead_.get(instruction_.first)) {
            assign((*old & ~(uint64_t{UINT16_MAX} << shift)) | quarter,
                   is_constant(instruction_.first));
        }
    }

    void add(uint8_t base, unsigned shift) {
        const std::optional<uint64_t> operand = ahead_.get(bits_.register_or_zero(kOperand));
        const uint64_t amount = operand.value_or(0) << shift;
        assign(operand ? plus(ahead_.get(base), bits_.has(30) ? -amount : amount) : std::nullopt);
    }

    // `ld1` and `st1`, which then move their base.
    bool move_vectors() {
        if (!bits_.are(0x0c802000, 0xbfa02000)) {
            return false;
        }
        const uint32_t form = bits_.field(12, 4);
        const uint64_t count = form == 7 ? 1 : form == 10 ? 2 : form == 6 ? 3 : 4;
        const uint8_t operand = bits_.register_or_zero(kOperand);
        const std::optional<uint64_t> step =
            operand == kNoRegister ? count * (bits_.has(30) ? 16 : 8) : ahead_.get(operand);
        const uint8_t base = bits_.register_or_sp(kBase);
        set(base, step ? plus(ahead_.get(base), static_cast<int64_t>(*step)) : std::nullopt);
        return true;
    }

    void transfer() {
        const std::optional<uint64_t> base = ahead_.get(instruction_.base);
        const std::optional<uint64_t> address = plus(base, instruction_.offset);
        const bool is_load = instruction_.kind == Kind::kLoad;
        if (instruction_.kind != Kind::kStore) {
            set(instruction_.first, is_load ? ahead_.word_at(address) : std::nullopt);
            set(instruction_.second, is_load ? ahead_.word_at(plus(address, kWord)) : std::nullopt);
            set(instruction_.third, std::nullopt);
        } else {
            ahead_.store(address, ahead_.get(instruction_.first));
            if (bits_.are(0x28000000, 0x38000000)) {
                ahead_.store(plus(address, kWord), ahead_.get(instruction_.second));
            }
        }
        if (instruction_.base_step != 0) {
            set(instruction_.base, plus(base, instruction_.base_step));
        }
    }

    LookAhead& ahead_;
    const Bits bits_;
    const Instruction instruction_;
    const uint64_t pc_;
};

}  // namespace

AheadEvent execute(LookAhead& ahead, std::string_view code) {
    return Execution(ahead, word_of(code)).run();
}

}  // namespace erecord::arm64
