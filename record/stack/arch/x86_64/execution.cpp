#include "record/stack/arch/x86_64/execution.h"

#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/decoder.h"

namespace erecord::x86 {
namespace {

using Event = AheadEvent;

// As instructions number them.
constexpr unsigned kEncodedAx = 0;
constexpr unsigned kEncodedSp = 4;
constexpr unsigned kEncodedBp = 5;
constexpr int64_t kWord = 8;

// The operations of opcodes 00 to 3F, and of 81 and 83.
enum Operation { kAdd = 0, kAnd = 4, kSubtract = 5, kCompare = 7 };

class Execution {
public:
    explicit Execution(LookAhead& ahead) : ahead_(ahead) {}

    Event run_plain(const Instruction& instruction);
    Event run_escaped(const Instruction& instruction);

private:
    Event run_move(const Instruction& instruction);
    Event run_group_five(const Instruction& instruction);
    void run_arithmetic(const Instruction& instruction);

    std::optional<uint64_t> value_of(unsigned encoded) const;
    void assign(unsigned encoded, std::optional<uint64_t> value);
    std::optional<uint64_t> address_in(const Instruction& instruction) const;
    std::optional<uint64_t> operand_of(const Instruction& instruction) const;
    void store(const Instruction& instruction, std::optional<uint64_t> value);
    void push(std::optional<uint64_t> value);
    std::optional<uint64_t> pop();

    LookAhead& ahead_;
};

Event Execution::run_plain(const Instruction& instruction) {
    switch (instruction.opcode) {
        case 0x00 ... 0x3f:
        case 0x81:
        case 0x83:
            run_arithmetic(instruction);
            break;
        case 0x50 ... 0x57:
            push(value_of(instruction.rm));
            break;
        case 0x58 ... 0x5f:
            assign(instruction.rm, pop());
            break;
        case 0x68:
        case 0x6a:
        case 0x9c:
            push(std::nullopt);
            break;
        case 0x8f:
            store(instruction, pop());
            break;
        case 0x9d:
            pop();
            break;
        case 0x63:
        case 0x69:
        case 0x6b:
            assign(instruction.reg, std::nullopt);
            break;
        case 0x70 ... 0x7f:
            ahead_.branch(instruction.immediate);
            break;
        case 0x89:
        case 0x8b:
        case 0x8d:
            return run_move(instruction);
        case 0xb8 ... 0xbf:
        case 0xc1:
        case 0xc7:
            store(instruction, std::nullopt);
            break;
        case 0xc9:
            assign(kEncodedSp, value_of(kEncodedBp));
            assign(kEncodedBp, pop());
            break;
        case 0xc2:
        case 0xc3:
            return Event::kReturn;
        case 0xcc:
        case 0xf4:
            return Event::kDeadEnd;
        case 0xe8:
            if (instruction.immediate != 0) {
                return ahead_.call();
            }
            push(ahead_.pc());
            break;
        case 0xe9:
        case 0xeb:
            ahead_.advance(instruction.immediate);
            return Event::kJump;
        case 0xff:
            return run_group_five(instruction);
        default:
            break;
    }
    return Event::kNone;
}

Event Execution::run_escaped(const Instruction& instruction) {
    switch (instruction.opcode) {
        case 0x0b:
            return Event::kDeadEnd;
        case 0x80 ... 0x8f:
            ahead_.branch(instruction.immediate);
            break;
        case 0x40 ... 0x4f:
        case 0xaf:
        case 0xb6 ... 0xb8:
        case 0xbc ... 0xbf:
            assign(instruction.reg, std::nullopt);
            break;
        default:
            break;
    }
    return Event::kNone;
}

Event Execution::run_move(const Instruction& instruction) {
    const bool is_store = instruction.opcode == 0x89;
    const unsigned from = is_store ? instruction.reg : instruction.rm;
    const unsigned to = is_store ? instruction.rm : instruction.reg;
    const std::optional<uint64_t> value = !instruction.is_64_bit       ? std::nullopt
                                          : is_store                   ? value_of(from)
                                          : instruction.opcode == 0x8d ? address_in(instruction)
                                                                       : operand_of(instruction);
    if (is_store) {
        store(instruction, value);
    } else {
        assign(to, value);
    }
    return !instruction.is_memory && from == kEncodedSp && to == kEncodedBp ? Event::kLink
                                                                            : Event::kNone;
}

Event Execution::run_group_five(const Instruction& instruction) {
    switch (instruction.reg & 7) {
        case 2:
            return ahead_.call();
        case 4:
            return ahead_.jump_to_computed(operand_of(instruction));
        case 6:
            push(operand_of(instruction));
            return Event::kNone;
        default:
            store(instruction, std::nullopt);
            return Event::kNone;
    }
}

void Execution::run_arithmetic(const Instruction& instruction) {
    const bool has_immediate = instruction.opcode > 0x3f;
    const unsigned operation = has_immediate ? instruction.reg & 7 : instruction.opcode >> 3;
    if (operation == kCompare) {
        return;
    }
    if (!has_immediate) {
        const unsigned form = instruction.opcode & 7;
        return form < 2 ? store(instruction, std::nullopt)
                        : assign(form < 4 ? instruction.reg : kEncodedAx, std::nullopt);
    }
    const std::optional<uint64_t> value =
        instruction.is_64_bit ? operand_of(instruction) : std::nullopt;
    if (operation == kAdd || operation == kSubtract) {
        store(instruction,
              plus(value, operation == kAdd ? instruction.immediate : -instruction.immediate));
    } else if (operation == kAnd && value) {
        store(instruction, *value & instruction.immediate);
    } else if (!instruction.is_memory) {
        assign(instruction.rm, std::nullopt);
    }
}

std::optional<uint64_t> Execution::value_of(unsigned encoded) const {
    return ahead_.get(kDwarfNumbers[encoded]);
}

void Execution::assign(unsigned encoded, std::optional<uint64_t> value) {
    ahead_.set(kDwarfNumbers[encoded], value);
}

std::optional<uint64_t> Execution::address_in(const Instruction& instruction) const {
    return instruction.is_based ? plus(value_of(instruction.rm), instruction.displacement)
                                : std::nullopt;
}

std::optional<uint64_t> Execution::operand_of(const Instruction& instruction) const {
    return instruction.is_memory ? ahead_.word_at(address_in(instruction))
                                 : value_of(instruction.rm);
}

void Execution::store(const Instruction& instruction, std::optional<uint64_t> value) {
    if (!instruction.is_memory) {
        assign(instruction.rm, value);
    } else if (instruction.is_64_bit) {
        ahead_.store(address_in(instruction), value);
    }
}

void Execution::push(std::optional<uint64_t> value) {
    const std::optional<uint64_t> sp = plus(value_of(kEncodedSp), -kWord);
    assign(kEncodedSp, sp);
    ahead_.store(sp, value);
}

std::optional<uint64_t> Execution::pop() {
    const std::optional<uint64_t> sp = value_of(kEncodedSp);
    assign(kEncodedSp, plus(sp, kWord));
    return ahead_.word_at(sp);
}

}  // namespace

AheadEvent execute(LookAhead& ahead, std::string_view code) {
    const std::optional<Instruction> instruction = decode(code);
    if (!instruction) {
        return Event::kDeadEnd;
    }
    ahead.advance(instruction->length);
    switch (instruction->map) {
        case Instruction::Map::kPlain:
            return Execution(ahead).run_plain(*instruction);
        case Instruction::Map::kEscaped:
            return Execution(ahead).run_escaped(*instruction);
        default:
            return Event::kNone;
    }
}

}  // namespace erecord::x86
