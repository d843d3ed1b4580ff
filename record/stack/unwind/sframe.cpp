#include "record/stack/unwind/sframe.h"

#include <dwarf.h>

#include <algorithm>
#include <ranges>

#include "format/base/byte_reader.h"
#include "record/stack/unwind/registers.h"

namespace erecord {
namespace {

constexpr uint32_t kSegmentType = 0x6474e554;
constexpr uint16_t kMagic = 0xdee2;
constexpr uint64_t kHeaderBytes = 28;
// By version.
constexpr uint64_t kFunctionBytes[] = {0, 17, 20, 16};
constexpr uint8_t kIsSorted = 1, kStartsAreRelative = 4;
// Its rows repeat, as for a PLT; or it is a signal's trampoline. Their code tells more.
constexpr uint8_t kIsSpecial = 0x90;

int64_t read_signed(ecap::ByteReader& reader, unsigned bytes) {
    const unsigned spare_bits = 64 - 8 * bytes;
    return static_cast<int64_t>(reader.sized(bytes) << spare_bits) >> spare_bits;
}

unsigned offset_bytes(uint8_t row_info) {
    return 1U << (row_info >> 5 & 3);
}

}  // namespace

Sframe::Sframe(const ecap::ElfView& file, const Arch& arch) : arch_(arch) {
    const auto segment = std::ranges::find(file.segments(), kSegmentType, &ecap::ElfSegment::type);
    if (segment == file.segments().end()) {
        return;
    }
    ecap::ByteReader header(segment->bytes);
    const bool has_magic = header.u16() == kMagic;
    version_ = header.u8();
    flags_ = header.u8();
    header.skip(2);
    fixed_return_offset_ = header.read<int8_t>();
    const uint64_t header_end = kHeaderBytes + header.u8();
    const uint32_t count = header.u32();
    header.skip(2 * sizeof(uint32_t));
    functions_offset_ = header_end + header.u32();
    rows_ = ecap::slice(segment->bytes, header_end + header.u32());
    functions_ = ecap::slice(segment->bytes, functions_offset_);
    address_ = segment->address;
    const bool is_known = has_magic && version_ != 0 && version_ < std::size(kFunctionBytes);
    function_count_ = is_known && (flags_ & kIsSorted) != 0 ? count : 0;
}

Sframe::Function Sframe::function(size_t index) const {
    const uint64_t offset = index * kFunctionBytes[version_];
    ecap::ByteReader entry(functions_, offset);
    Function found;
    found.start = address_ + ((flags_ & kStartsAreRelative) != 0 ? functions_offset_ + offset : 0) +
                  read_signed(entry, version_ < 3 ? 4 : 8);
    found.size = entry.u32();
    ecap::ByteReader rows(rows_, entry.u32());
    found.row_count = version_ < 3 ? entry.u32() : rows.u16();
    found.info = version_ < 3 ? entry.u8() : rows.u8();
    // Any but the first kind of function has rows of another form.
    if (version_ >= 3 && (rows.u16() & 0x1f) != 0) {
        found.row_count = 0;
    }
    found.rows = {rows.position(), rows.remaining()};
    return found;
}

std::optional<Row> Sframe::row_at(uint64_t address) const {
    const auto indices = std::views::iota(size_t{0}, size_t{function_count_});
    const size_t started =
        std::ranges::partition_point(
            indices, [&](size_t index) { return function(index).start <= address; }) -
        indices.begin();
    const Function found = started != 0 ? function(started - 1) : Function{};
    if (address - found.start >= found.size || (found.info & kIsSpecial) != 0) {
        return std::nullopt;
    }
    std::optional<Row> row;
    ecap::ByteReader reader(found.rows);
    for (uint32_t index = 0; index < found.row_count && reader.ok(); ++index) {
        const uint64_t start = found.start + reader.sized(1U << (found.info & 3));
        if (start > address) {
            return row ? std::optional(Row{std::move(row->rule), row->start, start}) : std::nullopt;
        }
        const uint8_t info = reader.u8();
        row = {to_rule(info, reader.bytes(size_t{offset_bytes(info)} * (info >> 1 & 15))), start,
               found.start + found.size};
    }
    return reader.ok() ? row : std::nullopt;
}

// The offsets are those of the CFA, of the return address where that is not fixed, and of the frame
// pointer. It tells of no other register.
Rule Sframe::to_rule(uint8_t info, std::string_view offsets) const {
    if (offsets.empty()) {
        return Rule::end(Ending::kComplete);
    }
    ecap::ByteReader reader(offsets);
    const auto next = [&] { return read_signed(reader, offset_bytes(info)); };
    const auto pc = static_cast<uint8_t>(arch_.pc);
    Rule rule{.cfa_register = static_cast<uint8_t>((info & 1) != 0 ? arch_.sp : arch_.bp),
              .cfa_offset = next(),
              .lost = ~register_bit(arch_.bp)};
    const int64_t pc_offset = fixed_return_offset_ != 0 ? fixed_return_offset_ : next();
    if (const int64_t bp_offset = next()) {
        rule.saved.push_back({static_cast<uint8_t>(arch_.bp), bp_offset});
    }
    if (pc_offset != 0) {
        rule.saved.push_back({pc, pc_offset});
    } else {
        rule.computed.push_back({pc, {{DW_OP_bregx, arch_.return_column, 0}}});
    }
    return rule;
}

}  // namespace erecord
