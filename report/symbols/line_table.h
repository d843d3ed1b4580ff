#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "format/base/byte_reader.h"
#include "format/base/range_map.h"
#include "format/elf/unwind_ranges.h"

namespace ereport {

struct LineSections {
    std::string_view lines;         // .debug_line
    std::string_view strings;       // .debug_str
    std::string_view line_strings;  // .debug_line_str
};

struct SourcePlace {
    uint32_t file = UINT32_MAX;
    uint32_t line = 0;
};

// They split a line into more rows, which only a profile for a compiler has a use for.
enum class Discriminators { kDrop, kKeep };

// By a source file's path: the MD5 sums, as raw bytes, that units have for it.
using SourceChecksums = std::map<std::string, std::set<std::string>, std::less<>>;

// One unit's line program, DWARF 2 to 5. libdw sorts the rows of all sequences into one list, where
// the rows of a function that the linker dropped get mixed into live code. This keeps them apart.
class LineTable {
public:
    LineTable() = default;
    // Sequences that do not start in `code` are dropped.
    LineTable(const LineSections& sections, uint64_t offset, std::string_view unit_directory,
              const ecap::AddressRanges& code,
              Discriminators discriminators = Discriminators::kDrop);

    // From the headers of all units. Only DWARF 5 has any, and gcc writes none.
    static SourceChecksums read_checksums(const LineSections& sections);

    bool is_damaged() const { return damaged_; }
    std::optional<SourcePlace> find(uint64_t address) const;
    // 0 where there is none, or they were dropped.
    uint32_t discriminator_at(uint64_t address) const;
    // Empty for an unknown number. It lasts as long as the table.
    std::string_view file_name(uint32_t number);

private:
    struct Header {
        uint8_t instruction_size = 1;
        int8_t line_base = 0;
        uint8_t line_range = 0;
        std::string_view operand_counts;  // of the standard opcodes, from 1
    };
    struct PathEntry {
        std::string_view name;
        uint64_t directory = 0;
        std::string_view checksum;
        std::string joined;
    };
    struct Row {
        uint64_t address = 0;
        SourcePlace place;
    };
    struct RowSpan {
        size_t first;
        size_t end;
    };

    // Moves `section` past the unit, and returns its program. Nothing where the header is damaged.
    std::optional<ecap::ByteReader> read_header(ecap::ByteReader& section,
                                                const LineSections& sections, Header& header);
    void read_old_paths(ecap::ByteReader& reader);
    static std::vector<PathEntry> read_paths(ecap::ByteReader& reader, const LineSections& sections,
                                             size_t offset_size);
    void run(ecap::ByteReader& program, const Header& header, const ecap::AddressRanges& code);
    void add_row(const Row& row, uint32_t discriminator, size_t sequence_start);
    std::optional<size_t> find_row(uint64_t address) const;

    bool damaged_ = false;
    bool keeps_discriminators_ = false;
    std::string_view unit_directory_;
    std::vector<PathEntry> directories_;
    std::vector<PathEntry> files_;
    std::vector<Row> rows_;
    std::vector<uint32_t> discriminators_;  // of each row, where they are kept
    ecap::RangeMap<RowSpan> sequences_;
};

}  // namespace ereport
