#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace erecord {

// co_lnotab up to 3.9, co_linetable of 3.10, and the locations of 3.11 on.
enum class PythonLineFormat { kIncrements, kRanges, kLocations };

// The source line of each position in a piece of interpreted code. Any bytes make a valid table.
class LineTable {
public:
    // Positions count bytes.
    static LineTable of_python(PythonLineFormat format, std::string_view table, int32_t first_line);

    // Positions count words. `index` is a bit for each word, set where the next entry begins.
    static LineTable of_ruby(std::string_view entries, std::string_view index, uint32_t words);
    static constexpr size_t kRubyEntryBytes = 12;
    static size_t ruby_index_bytes(uint32_t words);

    // 0 where it has none.
    uint32_t find(uint32_t position) const;
    size_t memory_bytes() const { return rows_.capacity() * sizeof(Row); }

private:
    struct Row {
        uint32_t start;
        uint32_t line;
    };

    void add(uint64_t start, int64_t line);
    void add_increments(std::string_view table, int64_t line);
    void add_ranges(std::string_view table, int64_t line);
    void add_locations(std::string_view table, int64_t line);

    std::vector<Row> rows_;
};

}  // namespace erecord
