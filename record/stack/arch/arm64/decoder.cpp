#include "record/stack/arch/arm64/decoder.h"

#include "format/base/byte_reader.h"
#include "record/stack/arch/arm64/bits.h"

namespace erecord::arm64 {
namespace {

using Kind = Instruction::Kind;

// What one memory tag covers.
constexpr int32_t kTaggedBytes = 16;

Instruction with_constant(Bits bits) {
    if (bits.are(0x11000000, 0x3f800000) && bits.has(kIsWide)) {
        const auto amount = static_cast<int32_t>(bits.field(10, 12) << (bits.has(22) ? 12 : 0));
        return {.kind = Kind::kAdd,
                .first = bits.register_or_sp(0),
                .base = bits.register_or_sp(kBase),
                .offset = bits.has(30) ? -amount : amount};
    }
    // `and`, `orr` and `eor` can align sp, and `addg` and `subg` move it.
    const bool can_write_sp = (bits.are(0x12000000, 0x1f800000) && bits.field(29, 2) != 3) ||
                              bits.are(0x91800000, 0xbfc00000);
    return {.first = can_write_sp ? bits.register_or_sp(0) : bits.register_or_zero(0)};
}

Instruction with_registers(Bits bits) {
    if (bits.are(0xaa0003e0, 0xffe0ffe0)) {
        return {.kind = Kind::kAdd,
                .first = bits.register_or_zero(0),
                .base = bits.register_or_zero(kOperand)};
    }
    const bool compares_on_condition = bits.are(0x1a400000, 0x1fe00000);
    const bool signs_or_strips = bits.are(0xdac10000, 0xffff0000);
    if (compares_on_condition || signs_or_strips) {
        return {};
    }
    const bool can_write_sp = bits.are(0x0b200000, 0x1f200000) && !bits.has(kSetsFlags);
    return {.first = can_write_sp ? bits.register_or_sp(0) : bits.register_or_zero(0)};
}

Instruction control(Bits bits) {
    constexpr auto kStep = static_cast<int32_t>(kInstructionBytes);
    if (bits.are(0x14000000, 0x7c000000)) {
        return {.kind = bits.has(31) ? Kind::kCall : Kind::kJump,
                .offset = bits.signed_field(0, 26) * kStep};
    }
    if (bits.are(0x54000000, 0xff000000) || bits.are(0x34000000, 0x7e000000)) {
        return {.kind = Kind::kBranch, .offset = bits.signed_field(5, 19) * kStep};
    }
    if (bits.are(0x36000000, 0x7e000000)) {
        return {.kind = Kind::kBranch, .offset = bits.signed_field(5, 14) * kStep};
    }
    if (bits.are(0xd61f0000, 0xfe9f0000)) {
        constexpr Kind kKinds[] = {Kind::kJump, Kind::kCall, Kind::kReturn, Kind::kTrap};
        const Kind kind = kKinds[bits.field(21, 2)];
        // `retaa` and `retab` name no register.
        const bool is_signed_return = kind == Kind::kReturn && bits.has(11);
        return {.kind = kind, .base = is_signed_return ? kLink : bits.register_or_sp(kBase)};
    }
    if (const bool is_system_call = bits.are(0xd4000001, 0xffe0001f); is_system_call) {
        return {.first = 0};
    }
    if (bits.are(0xd5000000, 0xffc00000)) {
        return {.first = bits.has(21) ? bits.register_or_zero(0) : kNoRegister};
    }
    return {.kind = Kind::kTrap};
}

// Only whole registers are followed through memory.
Instruction transfer(Bits bits, bool is_load, bool is_whole, bool is_pair) {
    Instruction found{.base = bits.register_or_sp(kBase)};
    if (!bits.has(kIsVector) && (is_load || is_whole)) {
        found.kind = !is_whole ? Kind::kOther : is_load ? Kind::kLoad : Kind::kStore;
        found.first = bits.register_or_zero(0);
        found.second = is_pair ? bits.register_or_zero(kSecond) : kNoRegister;
    }
    return found;
}

// `mode` is 1 for a base that moves after the access, and 3 for one that moves before it.
Instruction indexed(Instruction found, int32_t distance, uint32_t mode) {
    found.offset = mode == 1 ? 0 : distance;
    found.base_step = mode % 2 ? distance : 0;
    return found;
}

// These also write the register that tells of their success, or that they compare with.
Instruction exclusive(Bits bits) {
    const bool is_ordered = bits.has(23);
    const bool is_pair = bits.has(21) && !is_ordered;
    const uint8_t status = bits.register_or_zero(kOperand);
    if (is_pair && !bits.has(kIsWide)) {
        return {.first = status, .second = status < kLink ? uint8_t(status + 1) : kNoRegister};
    }
    if (is_ordered ? bits.has(21) : !bits.has(22)) {
        return {.first = status};
    }
    return {.first = bits.has(22) ? bits.register_or_zero(0) : kNoRegister,
            .second = is_pair ? bits.register_or_zero(kSecond) : kNoRegister};
}

// One at an address that is not followed.
bool loads_register(Bits bits, bool is_prefetch) {
    if (bits.are(0x18000000, 0x3b000000)) {
        return bits.field(30, 2) != 3;
    }
    const bool is_atomic = bits.are(0x38200000, 0x3b200c00);
    return is_atomic || (bits.field(22, 2) != 0 && !is_prefetch);
}

// Whole vector registers or their elements, after which the base moves on.
Instruction vectors_with_step(Bits bits) {
    constexpr int32_t kRegistersByOpcode[] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2, 0, 0, 0, 0, 0};
    const bool is_by_their_size = !bits.has(24) && bits.register_or_zero(kOperand) == kNoRegister;
    if (!is_by_their_size) {
        return {.first = bits.register_or_sp(kBase)};
    }
    return {.base = bits.register_or_sp(kBase),
            .base_step = kRegistersByOpcode[bits.field(12, 4)] * (bits.has(30) ? 16 : 8)};
}

// A function that tags its frame may make and drop it with these stores.
Instruction tags(Bits bits) {
    if (const uint32_t mode = bits.field(10, 2); mode != 0) {
        return indexed({.base = bits.register_or_sp(kBase)},
                       bits.signed_field(12, 9) * kTaggedBytes, mode);
    }
    return {.first = bits.has(22) ? bits.register_or_zero(0) : kNoRegister};
}

Instruction memory(Bits bits) {
    if (bits.are(0xd9200000, 0xff200000)) {
        return tags(bits);
    }
    // `cpy`, `set`, and the ordered or atomic pairs, of which any register may change.
    if (bits.are(0x19000400, 0x3b200c00) ||
        (bits.are(0x19000000, 0x3f000000) && !bits.are(0, 0x00200c00))) {
        return {.first = bits.register_or_zero(0),
                .second = bits.register_or_zero(kOperand),
                .third = bits.register_or_sp(kBase)};
    }
    if (const bool authenticates = bits.are(0xf8200400, 0xff200400); authenticates) {
        return {.first = bits.register_or_zero(0),
                .second = bits.has(11) ? bits.register_or_sp(kBase) : kNoRegister};
    }
    if (bits.are(0x0c800000, 0xbe800000)) {
        return vectors_with_step(bits);
    }
    if (bits.are(0x08000000, 0x3f000000)) {
        return exclusive(bits);
    }
    const uint32_t size = bits.field(30, 2);
    if (bits.are(0x28000000, 0x38000000)) {
        const bool stores_tag = bits.are(0x68000000, 0xfc400000);
        const int32_t scale =
            stores_tag ? kTaggedBytes : 4 << (bits.has(kIsVector) ? size : size / 2);
        return indexed(transfer(bits, bits.has(22), size == 2, true),
                       bits.signed_field(15, 7) * scale, bits.field(23, 2));
    }
    const uint32_t operation = bits.field(22, 2);
    const bool is_prefetch = size == 3 && operation == 2;
    const Instruction single = transfer(bits, operation != 0, size == 3, false);
    if (bits.are(0x39000000, 0x3b000000) && !is_prefetch) {
        return indexed(single, static_cast<int32_t>(bits.field(10, 12) << size), 0);
    }
    if (bits.are(0x38000000, 0x3b200000) && !is_prefetch) {
        return indexed(single, bits.signed_field(12, 9), bits.field(10, 2));
    }
    const bool loads = !bits.has(kIsVector) && loads_register(bits, is_prefetch);
    return {.first = loads ? bits.register_or_zero(0) : kNoRegister};
}

bool moves_out_of_vectors(Bits bits) {
    const uint32_t conversion = bits.field(16, 3);
    const bool converts = bits.are(0x1e200000, 0x5f20fc00) || bits.are(0x1e000000, 0x5f200000);
    const bool takes_element = bits.are(0x0e002c00, 0xbfe0ec00);
    const bool counts_elements =
        bits.are(0x0420e000, 0xff20e000) || bits.are(0x04bf5000, 0xfffff800);
    return (converts && conversion != 2 && conversion != 3 && conversion != 7) || takes_element ||
           counts_elements;
}

}  // namespace

uint32_t word_of(std::string_view code, size_t index) {
    return ecap::ByteReader(code, index * kInstructionBytes).read<uint32_t>();
}

Instruction Instruction::decode(uint32_t word) {
    const Bits bits(word);
    if (bits.are(0x10000000, 0x1c000000)) {
        return with_constant(bits);
    }
    if (bits.are(0x14000000, 0x1c000000)) {
        return control(bits);
    }
    if (bits.are(0x08000000, 0x0a000000)) {
        return memory(bits);
    }
    if (bits.are(0x0a000000, 0x0e000000)) {
        return with_registers(bits);
    }
    // `addvl` and `addpl` make room for vectors of the machine's length.
    if (bits.are(0x04205000, 0xffa0f800)) {
        return {.first = bits.register_or_sp(0)};
    }
    if (moves_out_of_vectors(bits)) {
        return {.first = bits.register_or_zero(0)};
    }
    return {.kind = bits.are(0, 0x9e000000) ? Kind::kTrap : Kind::kOther};
}

}  // namespace erecord::arm64
