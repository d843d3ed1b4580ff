#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "report/symbols/decompress.h"
#include "report/symbols/elf_file.h"

namespace ereport {

// A .dwp file: the .dwo files of a build, with an index by their units' ids. libdw reads these only
// from 0.191 on, and only beside the binary, so each unit is made a .dwo file again.
class DwarfPackage {
public:
    explicit DwarfPackage(std::unique_ptr<ElfFile> file);

    const ElfFile& file() const { return *file_; }
    // Why its index cannot be read, and it has no units. Empty otherwise.
    const std::string& damage() const { return damage_; }
    size_t unit_count() const { return units_.size(); }
    bool has_unit(uint64_t id) const { return units_.contains(id); }

    // An ELF file with what naming needs of a unit that it has. Nothing where that is damaged.
    std::optional<std::string> unit_as_file(uint64_t id);

private:
    // The sections that the index has a column for come first.
    enum Part : size_t { kInfo, kAbbreviations, kStringOffsets, kRanges, kStrings, kParts };
    struct Slice {
        uint32_t offset = 0;
        uint32_t size = 0;
    };
    using Slices = std::array<Slice, kStrings>;

    bool read_index(std::string_view bytes);
    bool read_sections();

    std::unique_ptr<ElfFile> file_;
    std::string damage_;
    std::map<uint64_t, Slices> units_;
    // Read when a unit is first asked for, as most packages are only looked at.
    std::array<PlainBytes, kParts> sections_;
    std::optional<bool> has_sections_;
};

}  // namespace ereport
