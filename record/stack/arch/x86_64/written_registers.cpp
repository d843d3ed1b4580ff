#include "record/stack/arch/x86_64/written_registers.h"

#include <string_view>

#include "record/stack/arch/x86_64/conventions.h"

namespace erecord::x86 {
namespace {

// What each opcode writes:
//   .  nothing      r  its `reg`       m  its `rm`    x  both    o  rax and its `rm`
//   a  rax          d  rax and rdx     c  rcx         t  those three     k  and rbx too
//   e  rsp and rbp  s  what string instructions move  y  what a system call does
//   ?  it depends on more than the opcode             A capital stands for a byte operand.
constexpr std::string_view kPlainWrites =
    "MmRraa..MmRraa.."
    "MmRraa..MmRraa.."
    "MmRraa..MmRraa.."
    "MmRraa.........."
    "................"
    "........mmmmmmmm"
    "...r.....r.rssss"
    "................"
    "??.?..XxMmRrmr.m"
    "?oooooooad.....a"
    "aa..ssss..ssssss"
    "MMMMMMMMmmmmmmmm"
    "Mm....??ee...a.."
    "MmMm...a.......?"
    "ccc.aa......aa.."
    "......??......M?";
constexpr std::string_view kEscapedWrites =
    "m?rr.y.........."
    "..............?."
    "mm..........??.."
    ".ddd...k........"
    "rrrrrrrrrrrrrrrr"
    "r..............."
    "................"
    "........?.....?."
    "................"
    "MMMMMMMMMMMMMMMM"
    "..k.mm.....mmm?r"
    "Oormrrrrr.?mrrrr"
    "Xx...r.?mmmmmmmm"
    ".......r........"
    "................"
    "................";
static_assert(kPlainWrites.size() == 256 && kEscapedWrites.size() == 256);

constexpr uint32_t kAx = 1 << 0, kDx = 1 << 1, kCx = 1 << 2, kBx = 1 << 3, kSi = 1 << 4;
constexpr uint32_t kDi = 1 << 5, kR11 = 1 << 11;

char plain_writes(const Instruction& instruction) {
    const unsigned operation = instruction.reg & 7;
    const char operand = instruction.opcode % 2 ? 'm' : 'M';
    switch (instruction.opcode) {
        case 0x80 ... 0x83:
            return operation == 7 ? '.' : operand;
        case 0x90:
            return instruction.rm == 0 ? '.' : 'o';
        case 0xc6:
        case 0xc7:
            return operation == 7 ? 'a' : operand;
        case 0xdf:
            return operation == 4 && !instruction.is_memory ? 'a' : '.';
        case 0xf6:
        case 0xf7:
            return operation < 2 ? '.' : operation < 4 ? operand : 'd';
        case 0xff:
            return operation < 2 ? 'm' : '.';
        default:
            return kPlainWrites[instruction.opcode];
    }
}

char escaped_writes(const Instruction& instruction) {
    const unsigned operation = instruction.reg & 7;
    const bool repeats = instruction.prefix >= 0xf2;
    switch (instruction.opcode) {
        case 0x01:
            return instruction.is_memory ? '.' : operation == 4 ? 'm' : 't';
        case 0x1e:
            return repeats && operation == 1 ? 'm' : '.';
        case 0x2c:
        case 0x2d:
            return repeats ? 'r' : '.';
        case 0x78:
            return instruction.prefix == 0 ? 'm' : '.';
        case 0x7e:
            return repeats ? '.' : 'm';
        case 0xae:
            return repeats && operation < 2 ? 'm' : '.';
        case 0xba:
            return operation == 4 ? '.' : 'm';
        case 0xc7:
            return operation == 1 ? 'd' : 'm';
        default:
            return kEscapedWrites[instruction.opcode];
    }
}

// 'v' is its `extra`, and 'w' that and `reg`.
char longer_writes(const Instruction& instruction) {
    using enum Instruction::Map;
    const bool repeats = instruction.prefix >= 0xf2;
    const auto of = [](Instruction::Map map, unsigned opcode) {
        return static_cast<unsigned>(map) << 8 | opcode;
    };
    switch (of(instruction.map, instruction.opcode)) {
        case of(kVector, 0x2c)... of(kVector, 0x2d):
        case of(kVector, 0x78)... of(kVector, 0x79):
        case of(kOther, 0x2c)... of(kOther, 0x2d):
        case of(kOther, 0x78)... of(kOther, 0x79):
            return repeats ? 'r' : '.';
        case of(kVector, 0x7e):
        case of(kOther, 0x7e):
            return repeats ? '.' : 'm';
        case of(kVector, 0x50):
        case of(kVector, 0x93):
        case of(kVector, 0xc5):
        case of(kVector, 0xd7):
        case of(kEscaped38, 0xf0)... of(kEscaped38, 0xf2):
        case of(kEscaped38, 0xf5):
        case of(kEscaped38, 0xf7):
        case of(kEscaped3A, 0xf0):
            return 'r';
        case of(kEscaped38, 0xf3):
            return 'v';
        case of(kEscaped38, 0xf6):
            return instruction.prefix == 0xf2 ? 'w' : 'r';
        case of(kEscaped3A, 0x14)... of(kEscaped3A, 0x17):
            return 'm';
        case of(kEscaped3A, 0x61):
        case of(kEscaped3A, 0x63):
            return 'c';
        default:
            return '.';
    }
}

}  // namespace

uint32_t written_registers(const Instruction& instruction) {
    const char writes = instruction.map == Instruction::Map::kPlain ? plain_writes(instruction)
                        : instruction.map == Instruction::Map::kEscaped
                            ? escaped_writes(instruction)
                            : longer_writes(instruction);
    const bool has_second_bytes = writes >= 'A' && writes <= 'Z' && !instruction.has_rex;
    const auto bit = [&](unsigned encoded) {
        return 1U << kDwarfNumbers[has_second_bytes ? encoded % 4 : encoded];
    };
    const uint32_t rm = instruction.is_memory ? 0 : bit(instruction.rm);
    switch (writes | ('a' - 'A')) {
        case 'r':
            return bit(instruction.reg);
        case 'm':
            return rm;
        case 'x':
            return bit(instruction.reg) | rm;
        case 'o':
            return kAx | rm;
        case 'v':
            return bit(instruction.extra);
        case 'w':
            return bit(instruction.extra) | bit(instruction.reg);
        case 'a':
            return kAx;
        case 'c':
            return kCx;
        case 'd':
            return kAx | kDx;
        case 's':
            return kAx | kCx | kSi | kDi;
        case 't':
            return kAx | kCx | kDx;
        case 'k':
            return kAx | kBx | kCx | kDx;
        case 'y':
            return kAx | kCx | kR11;
        case 'e':
            return 1U << kRsp | 1U << kRbp;
        default:
            return 0;
    }
}

}  // namespace erecord::x86
