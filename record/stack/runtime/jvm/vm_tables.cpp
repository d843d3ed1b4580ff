#include "record/stack/runtime/jvm/vm_tables.h"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "record/stack/runtime/block_reader.h"
#include "record/stack/runtime/elf_functions.h"

namespace erecord::jvm {
namespace {

// A table is an array of rows. Variables give its address, its stride and the place of each column.
struct Table {
    std::string_view row;
    // The first is a name, which the last row lacks.
    std::array<std::string_view, 6> columns;

    std::string array() const { return fmt::format("gHotSpotVM{}s", row); }
    std::string stride() const { return fmt::format("gHotSpotVM{}EntryArrayStride", row); }
    std::string place(std::string_view column) const {
        return fmt::format("gHotSpotVM{}Entry{}Offset", row, column);
    }
    std::vector<std::string> variables() const {
        std::vector<std::string> names{array(), stride()};
        for (const std::string_view column : columns) {
            if (!column.empty()) {
                names.push_back(place(column));
            }
        }
        return names;
    }
};

constexpr Table kFields{"Struct",
                        {"TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address"}};
constexpr Table kTypes{"Type", {"TypeName", "Size"}};
constexpr Table kConstants{"IntConstant", {"Name", "Value"}};

constexpr size_t kMostRows = 8192;
constexpr size_t kLongestName = 256;

class TableReader {
public:
    TableReader(TargetMemory& memory, const TableExports& exports, uint64_t load_bias)
        : rows_(memory), texts_(memory), exports_(exports), load_bias_(load_bias) {}

    // Gives `take` each row's name, and a word from each of its columns.
    template <typename Take>
    void read(const Table& table, Take take) {
        std::vector<uint64_t> variables;
        for (const std::string& name : table.variables()) {
            variables.push_back(rows_.number(exports_.at(name) + load_bias_).value_or(0));
        }
        const std::span<const uint64_t> places = std::span(variables).subspan(2);
        std::vector<uint64_t> words(places.size());
        for (size_t row = 0; row < kMostRows; ++row) {
            for (size_t column = 0; column < places.size(); ++column) {
                words[column] =
                    rows_.number(variables[0] + row * variables[1] + places[column]).value_or(0);
            }
            const std::string name = text(words[0]);
            if (name.empty()) {
                return;
            }
            take(name, words);
        }
    }

    std::string text(uint64_t address) {
        return address ? texts_.text(address, kLongestName).value_or("") : "";
    }

private:
    BlockReader rows_;
    BlockReader texts_;
    const TableExports& exports_;
    uint64_t load_bias_;
};

// A word for a pointer, and for a member that is no number and is wanted only for its place.
uint8_t width_of(std::string_view type, const VmTables& tables) {
    for (const std::string_view qualifier : {"const ", "volatile "}) {
        type.remove_prefix(type.starts_with(qualifier) ? qualifier.size() : 0);
    }
    const auto size = tables.sizes.find(type == "signed char" ? "char" : type);
    return size != tables.sizes.end() && size->second - 1 < sizeof(uint64_t) ? size->second
                                                                             : sizeof(uint64_t);
}

}  // namespace

std::optional<TableExports> find_table_exports(const ecap::ElfView& elf) {
    TableExports exports;
    for (const Table& table : {kFields, kTypes, kConstants}) {
        for (std::string& name : table.variables()) {
            const std::optional<ecap::ElfSymbol> symbol = find_export(elf, name);
            if (!symbol) {
                return std::nullopt;
            }
            exports.emplace(std::move(name), symbol->address);
        }
    }
    return exports;
}

VmTables VmTables::read(TargetMemory& memory, const TableExports& exports, uint64_t load_bias) {
    using Row = std::span<const uint64_t>;
    VmTables tables;
    TableReader reader(memory, exports, load_bias);
    reader.read(kTypes, [&](const std::string& name, Row row) { tables.sizes[name] = row[1]; });
    reader.read(kConstants,
                [&](const std::string& name, Row row) { tables.constants[name] = row[1]; });
    reader.read(kFields, [&](const std::string& type, Row row) {
        const bool is_static = static_cast<uint32_t>(row[3]) != 0;
        tables.fields[type + "::" + reader.text(row[1])] = {is_static ? row[5] : row[4],
                                                            width_of(reader.text(row[2]), tables)};
    });
    return tables;
}

}  // namespace erecord::jvm
