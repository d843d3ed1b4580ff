#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "format/base/byte_reader.h"
#include "record/stack/runtime/dotnet/metadata_place.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::dotnet {

// By their numbers in ECMA-335, partition II, chapter 22.
enum Table : uint8_t {
    kModuleTable = 0x00,
    kTypeRefTable = 0x01,
    kTypeTable = 0x02,
    kMethodPointerTable = 0x05,
    kMethodTable = 0x06,
    kNestingTable = 0x29,
    kGenericParameterTable = 0x2a,
};

// A module's tables and heaps. It holds only where they lie, and reads the process for each row.
class Metadata {
public:
    static constexpr size_t kTables = kGenericParameterTable + 1;
    static constexpr size_t kMostColumns = 9;
    using Row = std::array<uint32_t, kMostColumns>;

    static std::optional<Metadata> open(TargetMemory& memory, const MetadataPlace& place);

    uint32_t rows(Table table) const { return tables_[table].rows; }
    // They count from 1.
    std::optional<Row> row(Table table, uint32_t number) const;
    // The number of the first row that has `key` in the column that the table is sorted by.
    std::optional<uint32_t> find(Table table, size_t column, uint32_t key) const;

    std::optional<std::string> text(uint32_t offset) const;
    // Empty where it cannot be read.
    std::string blob(uint32_t offset) const;
    // A hash of the GUID that tells this build of the module from all others, as it reads now.
    std::optional<uint64_t> read_version() const;

private:
    struct Stream {
        uint64_t address = 0;
        uint32_t bytes = 0;
    };
    struct Rows {
        uint64_t address = 0;
        uint32_t rows = 0;
        uint8_t row_bytes = 0;
        std::array<uint8_t, kMostColumns> column_bytes{};
    };

    explicit Metadata(TargetMemory& memory) : memory_(&memory) {}
    bool lay_out_tables(const Stream& stream);

    TargetMemory* memory_;
    Stream texts_, blobs_, guids_;
    std::array<Rows, kTables> tables_;
    uint64_t sorted_tables_ = 0;
};

// A number of 1, 2 or 4 bytes, as blobs hold them.
uint32_t read_compressed(ecap::ByteReader& reader);

}  // namespace erecord::dotnet
