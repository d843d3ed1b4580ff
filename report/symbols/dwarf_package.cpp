#include "report/symbols/dwarf_package.h"

#include <elf.h>

#include <algorithm>
#include <span>
#include <vector>

#include "format/base/byte_reader.h"

namespace ereport {
namespace {

using ecap::ByteReader;

// Both in the order of DwarfPackage::Part. GNU's index, of version 2, has macros in column 8.
constexpr std::string_view kSectionNames[] = {".debug_info.dwo", ".debug_abbrev.dwo",
                                              ".debug_str_offsets.dwo", ".debug_rnglists.dwo",
                                              ".debug_str.dwo"};
constexpr uint32_t kColumnIds[] = {1, 3, 6, 8};

template <typename Value>
void append(std::string& bytes, const Value& value, size_t size = sizeof(Value)) {
    bytes.append(reinterpret_cast<const char*>(&value), size);
}

struct UnitStrings {
    std::string offsets;
    std::string texts;
};

// All units share the package's strings, which are often most of it. So each gets only its own.
std::optional<UnitStrings> own_strings(std::string_view unit, std::string_view offsets,
                                       std::string_view all_texts) {
    ByteReader header(unit);
    const size_t offset_size = header.u32() == UINT32_MAX ? 8 : 4;
    header.skip(offset_size == 8 ? 8 : 0);
    const bool has_header = header.u16() >= 5 && !offsets.empty();
    ByteReader reader(offsets);
    UnitStrings own{std::string(reader.bytes(has_header ? 2 * offset_size : 0))};
    while (!reader.at_end()) {
        ByteReader text(all_texts, reader.sized(offset_size));
        append(own.offsets, uint64_t{own.texts.size()}, offset_size);
        own.texts.append(text.c_string()).push_back('\0');
        // A compiler names each string once, so only damage can make them more than all.
        if (!text.ok() || own.texts.size() > all_texts.size() + offsets.size()) {
            return std::nullopt;
        }
    }
    return header.ok() && reader.ok() ? std::optional(std::move(own)) : std::nullopt;
}

// With the sections of kSectionNames. A unit states its own size of addresses.
std::string make_elf(uint16_t machine, std::span<const std::string_view> contents) {
    std::string file(sizeof(Elf64_Ehdr), '\0');
    std::string names(1, '\0');
    std::vector<Elf64_Shdr> sections(1);
    const auto add = [&](size_t name, uint32_t type, std::string_view bytes) {
        sections.push_back({.sh_name = static_cast<uint32_t>(name),
                            .sh_type = type,
                            .sh_offset = file.size(),
                            .sh_size = bytes.size(),
                            .sh_addralign = 1});
        file += bytes;
    };
    for (size_t part = 0; part < contents.size(); ++part) {
        add(names.size(), SHT_PROGBITS, contents[part]);
        names.append(kSectionNames[part]).push_back('\0');
    }
    add(0, SHT_STRTAB, names);
    file.append(-file.size() % alignof(Elf64_Shdr), '\0');
    const Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = file.size(),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = static_cast<uint16_t>(sections.size()),
        .e_shstrndx = static_cast<uint16_t>(sections.size() - 1)};
    std::memcpy(file.data(), &header, sizeof header);
    for (const Elf64_Shdr& section : sections) {
        append(file, section);
    }
    return file;
}

}  // namespace

DwarfPackage::DwarfPackage(std::unique_ptr<ElfFile> file)
    : file_(std::move(file)), damage_(file_->damage()) {
    if (!damage_.empty()) {
        return;
    }
    const ecap::ElfSection* section = file_->view().section(".debug_cu_index");
    const std::optional<PlainBytes> index =
        section ? read_section(file_->view(), *section) : std::nullopt;
    if (!index || !read_index(index->bytes)) {
        damage_ = section ? "its index of units cannot be read" : "it has no index of units";
        units_.clear();
    }
}

bool DwarfPackage::read_index(std::string_view bytes) {
    ByteReader reader(bytes);
    const uint32_t version = reader.u32();
    const uint64_t columns = reader.u32();
    const uint64_t rows = reader.u32();
    const uint64_t slots = reader.u32();
    constexpr uint64_t kMostColumns = 16;
    if ((version != 2 && version != 5) || columns > kMostColumns) {
        return false;
    }
    ByteReader ids(reader.bytes(slots * 8));
    ByteReader rows_of_ids(reader.bytes(slots * 4));
    const std::string_view column_ids = reader.bytes(columns * 4);
    const std::string_view offsets = reader.bytes(rows * columns * 4);
    const std::string_view sizes = reader.bytes(rows * columns * 4);
    while (reader.ok() && !ids.at_end()) {
        const uint64_t id = ids.u64();
        // They count from 1, and an empty slot has 0.
        const uint64_t row = rows_of_ids.u32();
        if (row > rows) {
            return false;
        }
        for (uint64_t column = 0; row != 0 && column < columns; ++column) {
            const size_t part =
                std::ranges::find(kColumnIds, ByteReader(column_ids, column * 4).u32()) -
                std::begin(kColumnIds);
            const uint64_t cell = ((row - 1) * columns + column) * 4;
            if (part < (version == 5 ? kStrings : kRanges)) {
                units_[id][part] = {ByteReader(offsets, cell).u32(), ByteReader(sizes, cell).u32()};
            }
        }
    }
    return reader.ok();
}

bool DwarfPackage::read_sections() {
    for (size_t part = 0; part < kParts; ++part) {
        const ecap::ElfSection* section = file_->view().section(kSectionNames[part]);
        std::optional<PlainBytes> plain =
            section ? read_section(file_->view(), *section) : PlainBytes();
        // Offsets wrap at 4 GiB. Only a unit can tell that it is the wrong one, by its id.
        if (!plain || (part != kInfo && plain->bytes.size() > UINT32_MAX)) {
            return false;
        }
        sections_[part] = std::move(*plain);
    }
    return true;
}

std::optional<std::string> DwarfPackage::unit_as_file(uint64_t id) {
    if (!has_sections_) {
        has_sections_ = read_sections();
    }
    if (!*has_sections_) {
        return std::nullopt;
    }
    const Slices& slices = units_.at(id);
    std::array<std::string_view, kParts> parts;
    for (size_t part = 0; part < slices.size(); ++part) {
        parts[part] = ecap::slice(sections_[part].bytes, slices[part].offset, slices[part].size);
        if (parts[part].size() != slices[part].size) {
            return std::nullopt;
        }
    }
    const std::optional<UnitStrings> strings =
        own_strings(parts[kInfo], parts[kStringOffsets], sections_[kStrings].bytes);
    if (!strings) {
        return std::nullopt;
    }
    parts[kStringOffsets] = strings->offsets;
    parts[kStrings] = strings->texts;
    return make_elf(file_->view().machine(), parts);
}

}  // namespace ereport
