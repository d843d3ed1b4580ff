#include "record/stack/runtime/dotnet/metadata.h"

#include <algorithm>

#include "format/base/mix.h"
#include "record/stack/runtime/dotnet/metadata_schema.h"
#include "record/stack/runtime/dotnet/reads.h"

namespace erecord::dotnet {
namespace {

constexpr size_t kHeaderBytes = 512;
constexpr size_t kMostBlobBytes = 512;
constexpr uint32_t kMostUnsortedRows = 1024;
// Among the flags of the heaps: a word follows the counts of rows.
constexpr uint8_t kHasExtraWord = 0x40;

using RowCounts = std::array<uint32_t, 64>;

uint8_t width_of(const schema::Column& column, uint8_t heap_flags, const RowCounts& counts) {
    if (column.heap_flag == 0 && column.tables == 0) {
        return column.bytes;
    }
    bool is_wide = heap_flags & column.heap_flag;
    for (size_t table = 0; table < counts.size(); ++table) {
        is_wide |= (column.tables >> table & 1) && counts[table] >> (16 - column.tag_bits) != 0;
    }
    return is_wide ? 4 : 2;
}

}  // namespace

std::optional<Metadata> Metadata::open(TargetMemory& memory, const MetadataPlace& place) {
    constexpr size_t kVersionText = 12;
    const std::string root = memory.read(place.address, kHeaderBytes);
    ecap::ByteReader reader(root, kVersionText);
    reader.skip(uint64_t{reader.u32()} + sizeof(uint16_t));
    Metadata metadata(memory);
    Stream tables;
    for (uint16_t left = reader.u16(); left != 0 && reader.ok(); --left) {
        const uint64_t offset = reader.u32();
        const Stream stream{place.address + offset, reader.u32()};
        const std::string_view name = reader.c_string();
        reader.skip(3 - name.size() % 4);
        if (offset + stream.bytes > place.bytes) {
            reader.fail();
        } else if (name == "#~" || name == "#-") {
            tables = stream;
        } else if (name == "#Strings") {
            metadata.texts_ = stream;
        } else if (name == "#Blob") {
            metadata.blobs_ = stream;
        } else if (name == "#GUID") {
            metadata.guids_ = stream;
        }
    }
    return root.starts_with("BSJB") && reader.ok() && metadata.lay_out_tables(tables)
               ? std::optional(metadata)
               : std::nullopt;
}

bool Metadata::lay_out_tables(const Stream& stream) {
    constexpr size_t kHeapFlags = 6;
    const std::string header = memory_->read(stream.address, kHeaderBytes);
    ecap::ByteReader reader(header, kHeapFlags);
    const uint8_t heap_flags = reader.u8();
    reader.skip(1);
    const uint64_t present = reader.u64();
    sorted_tables_ = reader.u64();
    RowCounts counts{};
    for (size_t table = 0; table < counts.size(); ++table) {
        counts[table] = present >> table & 1 ? reader.u32() : 0;
    }
    reader.skip(heap_flags & kHasExtraWord ? sizeof(uint32_t) : 0);
    uint64_t offset = header.size() - reader.remaining();
    for (size_t table = 0; table < kTables; ++table) {
        Rows& rows = tables_[table] = {stream.address + offset, counts[table]};
        for (size_t column = 0; column < kMostColumns; ++column) {
            rows.row_bytes += rows.column_bytes[column] =
                width_of(schema::kTables[table][column], heap_flags, counts);
        }
        offset += uint64_t{rows.rows} * rows.row_bytes;
    }
    return reader.ok() && offset <= stream.bytes;
}

std::optional<Metadata::Row> Metadata::row(Table table, uint32_t number) const {
    const Rows& rows = tables_[table];
    if (number == 0 || number > rows.rows) {
        return std::nullopt;
    }
    const std::string bytes =
        memory_->read(rows.address + uint64_t{number - 1} * rows.row_bytes, rows.row_bytes);
    ecap::ByteReader reader(bytes);
    Row values{};
    for (size_t column = 0; column < kMostColumns; ++column) {
        values[column] = reader.sized(rows.column_bytes[column]);
    }
    return reader.ok() ? std::optional(values) : std::nullopt;
}

std::optional<uint32_t> Metadata::find(Table table, size_t column, uint32_t key) const {
    const auto key_at = [&](uint32_t index) {
        const std::optional<Row> values = row(table, index + 1);
        return values ? std::optional((*values)[column]) : std::nullopt;
    };
    if (sorted_tables_ >> table & 1) {
        const std::optional<uint32_t> before = count_keys_up_to(rows(table), key - 1, key_at);
        return before && key_at(*before) == key ? std::optional(*before + 1) : std::nullopt;
    }
    for (uint32_t index = 0; index < std::min(rows(table), kMostUnsortedRows); ++index) {
        if (key_at(index) == key) {
            return index + 1;
        }
    }
    return std::nullopt;
}

std::optional<std::string> Metadata::text(uint32_t offset) const {
    return offset < texts_.bytes ? text_at(*memory_, texts_.address + offset) : std::nullopt;
}

std::string Metadata::blob(uint32_t offset) const {
    if (offset >= blobs_.bytes) {
        return {};
    }
    const std::string bytes = memory_->read(
        blobs_.address + offset, std::min<size_t>(kMostBlobBytes, blobs_.bytes - offset));
    ecap::ByteReader reader(bytes);
    return std::string(reader.bytes(read_compressed(reader)));
}

std::optional<uint64_t> Metadata::read_version() const {
    using Guid = std::array<uint64_t, 2>;
    constexpr size_t kVersionColumn = 2;
    const std::optional<Row> module = row(kModuleTable, 1);
    const uint64_t number = module ? (*module)[kVersionColumn] : 0;
    if (number == 0 || number > guids_.bytes / sizeof(Guid)) {
        return std::nullopt;
    }
    const auto guid = memory_->load<Guid>(guids_.address + (number - 1) * sizeof(Guid));
    return guid ? std::optional(mix(mix(0, guid->front()), guid->back())) : std::nullopt;
}

uint32_t read_compressed(ecap::ByteReader& reader) {
    const uint8_t first = reader.u8();
    uint32_t value = first < 0x80 ? first : first & 0x3f;
    for (int more = first < 0x80 ? 0 : first < 0xc0 ? 1 : 3; more != 0; --more) {
        value = value << 8 | reader.u8();
    }
    return value;
}

}  // namespace erecord::dotnet
