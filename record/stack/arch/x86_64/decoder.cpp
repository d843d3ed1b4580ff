#include "record/stack/arch/x86_64/decoder.h"

#include "format/base/byte_reader.h"

namespace erecord::x86 {
namespace {

// What follows each opcode:
//   .  nothing      m  ModRM             p  it is a prefix      x  it is not valid
//   b  a byte       B  ModRM and a byte  t  ModRM, and for `test` an operand
//   z  2 or 4 bytes Z  ModRM and those   v  2, 4 or 8 bytes     d  4 bytes
//   w  2 bytes      e  3 bytes           a  an address
constexpr std::string_view kPlainShapes =
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp"
    "................"
    "xxxmppppzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx."
    "mmmmxxx.mmmmmmmm"
    "bbbbbbbbddxb...."
    "p.pp..tt......mm";
constexpr std::string_view kEscapedShapes =
    "mmmmx.....x.xm.B"
    "mmmmmmmmmmmmmmmm"
    "mmmmxxxxmmmmmmmm"
    "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmmmmmmm"
    "dddddddddddddddd"
    "mmmmmmmmmmmmmmmm"
    "...mBmxx...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";
static_assert(kPlainShapes.size() == 256 && kEscapedShapes.size() == 256);

class Decoder {
public:
    explicit Decoder(std::string_view code)
        : code_(code.substr(0, kLongestInstruction)), in_(code_) {}

    std::optional<Instruction> run() {
        const char shape = read_opcode();
        found_.is_64_bit = (rex_ & 8) != 0;
        found_.has_rex = rex_ != 0;
        found_.rm = (found_.opcode & 7) | (rex_ & 1) << 3;
        if (shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't') {
            read_modrm();
        }
        const size_t bytes = immediate_bytes(shape);
        if (bytes != 0) {
            const size_t spare_bits = 64 - 8 * bytes;
            found_.immediate = static_cast<int64_t>(in_.sized(bytes) << spare_bits) >> spare_bits;
        }
        found_.length = code_.size() - in_.remaining();
        return in_.ok() && shape != 'x' ? std::optional(found_) : std::nullopt;
    }

private:
    char read_opcode() {
        uint8_t byte = in_.u8();
        for (; kPlainShapes[byte] == 'p'; byte = in_.u8()) {
            rex_ = byte >> 4 == 4 ? byte : 0;
            is_16_bit_ |= byte == 0x66;
            if (byte == 0xf2 || byte == 0xf3 || (byte == 0x66 && found_.prefix == 0)) {
                found_.prefix = byte;
            }
            has_short_addresses_ |= byte == 0x67;
            has_segment_ |= byte == 0x64 || byte == 0x65;
        }
        switch (byte) {
            case 0x0f:
                return read_escaped_opcode();
            case 0xc5: {
                const uint8_t bits = in_.u8();
                take_vector_bits(bits | 0x7f, bits & 0x7f);
                return read_in_map(1);
            }
            case 0xc4:
            case 0x62: {
                const uint8_t first = in_.u8();
                take_vector_bits(first, in_.u8());
                in_.skip(byte == 0x62);
                return read_in_map(first & 7);
            }
            default:
                return kPlainShapes[found_.opcode = byte];
        }
    }

    // They stand for a REX prefix, a third register and another prefix. Most are inverted.
    void take_vector_bits(uint8_t first, uint8_t second) {
        constexpr uint8_t kPrefixes[] = {0, 0x66, 0xf3, 0xf2};
        rex_ = 0x40 | (second >> 7) << 3 | (first >> 5 ^ 7);
        found_.extra = (second >> 3 & 15) ^ 15;
        found_.prefix = kPrefixes[second & 3];
    }

    char read_escaped_opcode() {
        found_.opcode = in_.u8();
        if (found_.opcode == 0x38 || found_.opcode == 0x3a) {
            return read_in_map(found_.opcode == 0x38 ? 2 : 3);
        }
        found_.map = Instruction::Map::kEscaped;
        return kEscapedShapes[found_.opcode];
    }

    char read_in_map(unsigned map) {
        using enum Instruction::Map;
        constexpr Instruction::Map kMaps[] = {kOther, kVector, kEscaped38, kEscaped3A};
        found_.map = map < std::size(kMaps) ? kMaps[map] : kOther;
        found_.opcode = in_.u8();
        if (map == 1) {
            return kEscapedShapes[found_.opcode];
        }
        return map == 3 ? 'B' : map == 2 || map == 5 || map == 6 ? 'm' : 'x';
    }

    void read_modrm() {
        const uint8_t modrm = in_.u8();
        const unsigned mode = modrm >> 6;
        unsigned base = modrm & 7;
        bool has_index = false;
        found_.reg = (modrm >> 3 & 7) | (rex_ & 4) << 1;
        found_.is_memory = mode != 3;
        found_.is_relative = mode == 0 && base == 5;
        if (found_.is_memory && base == 4) {
            const uint8_t sib = in_.u8();
            base = sib & 7;
            has_index = (sib >> 3 & 7) != 4 || (rex_ & 2) != 0;
        }
        const bool lacks_base = mode == 0 && base == 5;
        found_.rm = base | (rex_ & 1) << 3;
        found_.is_based = found_.is_memory && !lacks_base && !has_index && !has_segment_;
        found_.displacement = mode == 1                 ? int32_t{in_.read<int8_t>()}
                              : mode == 2 || lacks_base ? in_.read<int32_t>()
                                                        : 0;
    }

    size_t immediate_bytes(char shape) const {
        const size_t operand_bytes = is_16_bit_ && !found_.is_64_bit ? 2 : 4;
        switch (shape) {
            case 'b':
            case 'B':
                return 1;
            case 'w':
                return 2;
            case 'e':
                return 3;
            case 'd':
                return 4;
            case 'z':
            case 'Z':
                return operand_bytes;
            case 'v':
                return found_.is_64_bit ? 8 : operand_bytes;
            case 'a':
                return has_short_addresses_ ? 4 : 8;
            case 't':
                return (found_.reg & 7) >= 2 ? 0 : found_.opcode == 0xf6 ? 1 : operand_bytes;
            default:
                return 0;
        }
    }

    std::string_view code_;
    ecap::ByteReader in_;
    Instruction found_;
    uint8_t rex_ = 0;
    bool is_16_bit_ = false;
    bool has_short_addresses_ = false;
    bool has_segment_ = false;
};

}  // namespace

std::optional<Instruction> decode(std::string_view code) {
    return Decoder(code).run();
}

}  // namespace erecord::x86
