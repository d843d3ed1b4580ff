#include "report/symbols/line_table.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "format/base/limits.h"

namespace ereport {
namespace {

using ecap::ByteReader;

struct FieldValue {
    std::string_view text;
    uint64_t number = 0;
};

FieldValue read_field(ByteReader& reader, uint64_t form, const LineSections& sections,
                      size_t offset_size) {
    switch (form) {
        case DW_FORM_string:
            return {.text = reader.c_string()};
        case DW_FORM_strp:
        case DW_FORM_line_strp: {
            const auto strings = form == DW_FORM_strp ? sections.strings : sections.line_strings;
            const uint64_t offset = reader.sized(offset_size);
            if (offset >= strings.size()) {
                reader.fail();
            }
            return {ByteReader(ecap::slice(strings, offset, ecap::limits::kNameBytes)).c_string()};
        }
        case DW_FORM_udata:
            return {.number = reader.uleb()};
        case DW_FORM_data1:
            return {.number = reader.u8()};
        case DW_FORM_data2:
            return {.number = reader.u16()};
        case DW_FORM_data4:
            return {.number = reader.u32()};
        case DW_FORM_data8:
            return {.number = reader.u64()};
        case DW_FORM_data16:
            return {.text = reader.bytes(16)};
        case DW_FORM_block:
            reader.skip(reader.uleb());
            return {};
        default:
            reader.fail();
            return {};
    }
}

void append_path(std::string& path, std::string_view part) {
    if (part.starts_with('/')) {
        path.clear();
    } else if (!path.empty() && !path.ends_with('/') && !part.empty()) {
        path += '/';
    }
    path += part;
}

}  // namespace

LineTable::LineTable(const LineSections& sections, uint64_t offset, std::string_view unit_directory,
                     const ecap::AddressRanges& code, Discriminators discriminators)
    : keeps_discriminators_(discriminators == Discriminators::kKeep),
      unit_directory_(unit_directory) {
    ByteReader section(sections.lines, offset);
    Header header;
    std::optional<ByteReader> program = read_header(section, sections, header);
    if (program) {
        run(*program, header, code);
    }
    damaged_ = !program || !program->ok();
    rows_.shrink_to_fit();
    sequences_.seal();
}

SourceChecksums LineTable::read_checksums(const LineSections& sections) {
    SourceChecksums checksums;
    for (ByteReader section(sections.lines); section.ok() && !section.at_end();) {
        LineTable table;
        Header header;
        if (!table.read_header(section, sections, header) || table.directories_.empty()) {
            continue;
        }
        table.unit_directory_ = table.directories_.front().name;
        for (uint32_t number = 0; number < table.files_.size(); ++number) {
            // Zeros stand for a file that the compiler could not read.
            if (const std::string_view sum = table.files_[number].checksum;
                sum.find_first_not_of('\0') != sum.npos) {
                checksums[std::string(table.file_name(number))].emplace(sum);
            }
        }
    }
    return checksums;
}

std::optional<ByteReader> LineTable::read_header(ByteReader& section, const LineSections& sections,
                                                 Header& header) {
    const uint32_t short_length = section.u32();
    const size_t offset_size = short_length == UINT32_MAX ? 8 : 4;
    ByteReader program(section.bytes(offset_size == 8 ? section.u64() : short_length));
    const uint16_t version = program.u16();
    program.skip(version >= 5 ? 2 : 0);  // the sizes of an address and a segment selector
    ByteReader reader(program.bytes(program.sized(offset_size)));

    header.instruction_size = reader.u8();
    reader.skip(version >= 4 ? 2 : 1);  // operations per instruction, and the first `is_stmt`
    header.line_base = reader.read<int8_t>();
    header.line_range = reader.u8();
    header.operand_counts = reader.bytes(reader.u8() - uint64_t{1});
    if (version >= 5) {
        directories_ = read_paths(reader, sections, offset_size);
        files_ = read_paths(reader, sections, offset_size);
    } else {
        read_old_paths(reader);
    }
    if (!reader.ok() || version < 2 || version > 5 || header.line_range == 0) {
        files_.clear();
        return std::nullopt;
    }
    return program;
}

// Before DWARF 5 both lists count from 1, and directory 0 is the unit's.
void LineTable::read_old_paths(ByteReader& reader) {
    directories_.push_back({.name = unit_directory_});
    for (auto name = reader.c_string(); !name.empty(); name = reader.c_string()) {
        directories_.push_back({.name = name});
    }
    files_.emplace_back();
    for (auto name = reader.c_string(); !name.empty(); name = reader.c_string()) {
        files_.push_back({.name = name, .directory = reader.uleb()});
        reader.uleb();  // time
        reader.uleb();  // size
    }
}

std::vector<LineTable::PathEntry> LineTable::read_paths(ByteReader& reader,
                                                        const LineSections& sections,
                                                        size_t offset_size) {
    std::vector<std::pair<uint64_t, uint64_t>> fields(reader.u8());
    for (auto& [content, form] : fields) {
        content = reader.uleb();
        form = reader.uleb();
    }
    std::vector<PathEntry> paths;
    for (uint64_t left = reader.uleb(); left > 0 && reader.ok() && !fields.empty(); --left) {
        PathEntry& path = paths.emplace_back();
        for (const auto& [content, form] : fields) {
            const FieldValue value = read_field(reader, form, sections, offset_size);
            if (content == DW_LNCT_path) {
                path.name = value.text;
            } else if (content == DW_LNCT_directory_index) {
                path.directory = value.number;
            } else if (content == DW_LNCT_MD5) {
                path.checksum = value.text;
            }
        }
    }
    return paths;
}

// Keeps only the rows that a lookup could tell from their neighbours.
void LineTable::add_row(const Row& row, uint32_t discriminator, size_t sequence_start) {
    if (rows_.size() > sequence_start && rows_.back().address == row.address) {
        rows_.pop_back();
    }
    if (rows_.size() == sequence_start || rows_.back().place.line != row.place.line ||
        rows_.back().place.file != row.place.file ||
        (keeps_discriminators_ && discriminators_[rows_.size() - 1] != discriminator)) {
        rows_.push_back(row);
        if (keeps_discriminators_) {
            discriminators_.resize(rows_.size());
            discriminators_.back() = discriminator;
        }
    }
}

void LineTable::run(ByteReader& program, const Header& header, const ecap::AddressRanges& code) {
    constexpr Row kFirstRow{.place = {.file = 1, .line = 1}};
    const unsigned first_special = header.operand_counts.size() + 1;
    Row row = kFirstRow;
    uint32_t discriminator = 0;  // holds for one row
    size_t sequence_start = 0;
    const auto advance = [&](uint64_t count) { row.address += count * header.instruction_size; };
    const auto run_extended = [&](ByteReader operation) {
        const uint8_t opcode = operation.u8();
        if (opcode == DW_LNE_set_address) {
            row.address = operation.sized(operation.remaining());
        } else if (opcode == DW_LNE_set_discriminator) {
            discriminator = operation.uleb();
        } else if (opcode == DW_LNE_end_sequence) {
            if (rows_.size() > sequence_start && code.find(rows_[sequence_start].address)) {
                sequences_.add(rows_[sequence_start].address, row.address,
                               {sequence_start, rows_.size()});
                sequence_start = rows_.size();
            }
            rows_.resize(sequence_start);
            row = kFirstRow;
            discriminator = 0;
        }
    };
    while (!program.at_end()) {
        const unsigned opcode = program.u8();
        if (opcode >= first_special) {
            advance((opcode - first_special) / header.line_range);
            row.place.line += header.line_base + (opcode - first_special) % header.line_range;
            add_row(row, std::exchange(discriminator, 0), sequence_start);
            continue;
        }
        switch (opcode) {
            case 0:
                run_extended(ByteReader(program.bytes(program.uleb())));
                break;
            case DW_LNS_copy:
                add_row(row, std::exchange(discriminator, 0), sequence_start);
                break;
            case DW_LNS_advance_pc:
                advance(program.uleb());
                break;
            case DW_LNS_advance_line:
                row.place.line += static_cast<uint32_t>(program.sleb());
                break;
            case DW_LNS_set_file:
                row.place.file = program.uleb();
                break;
            case DW_LNS_const_add_pc:
                advance((255 - first_special) / header.line_range);
                break;
            case DW_LNS_fixed_advance_pc:
                row.address += program.u16();
                break;
            default:
                for (auto left = static_cast<uint8_t>(header.operand_counts[opcode - 1]); left > 0;
                     --left) {
                    program.uleb();
                }
        }
    }
}

std::optional<size_t> LineTable::find_row(uint64_t address) const {
    const auto* sequence = sequences_.find(address);
    if (!sequence) {
        return std::nullopt;
    }
    const auto [first, end] = sequence->value;
    const std::span<const Row> rows(rows_.data() + first + 1, rows_.data() + end);
    return first + ecap::count_up_to(rows, &Row::address, address);
}

std::optional<SourcePlace> LineTable::find(uint64_t address) const {
    const std::optional<size_t> row = find_row(address);
    return row ? std::optional(rows_[*row].place) : std::nullopt;
}

uint32_t LineTable::discriminator_at(uint64_t address) const {
    const std::optional<size_t> row = keeps_discriminators_ ? find_row(address) : std::nullopt;
    return row ? discriminators_[*row] : 0;
}

std::string_view LineTable::file_name(uint32_t number) {
    if (number >= files_.size() || files_[number].name.empty()) {
        return {};
    }
    PathEntry& file = files_[number];
    if (file.joined.empty()) {
        if (file.directory != 0) {
            append_path(file.joined, unit_directory_);
        }
        if (file.directory < directories_.size()) {
            append_path(file.joined, directories_[file.directory].name);
        }
        append_path(file.joined, file.name);
    }
    return file.joined;
}

}  // namespace ereport
