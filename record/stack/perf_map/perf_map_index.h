#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "format/base/perf_map_line.h"

namespace erecord {

using ecap::PerfMapLine;

// Which line of a perf map names each address. A later line takes over what it covers.
class PerfMapIndex {
public:
    static constexpr size_t kLongestLine = PerfMapLine::kMostBytes;
    // A line that starts later takes its addresses from earlier ones, but names nothing.
    static constexpr uint64_t kLargestOffset = (uint64_t{1} << 36) - 1;

    // `text` lies at `offset` in the file. Returns how much of it was taken: whole lines only.
    size_t add_lines(std::string_view text, uint64_t offset);
    // Where in the file the line starts.
    std::optional<uint64_t> find(uint64_t address) const;
    size_t size() const { return recent_.size() + settled_.size(); }

    // Keeps the newest `count` entries, and those that cover one of `addresses`. What is dropped is
    // only missing: no older line takes its place.
    void drop_older(size_t count, std::vector<uint64_t> addresses);
    bool has_dropped() const { return has_dropped_; }

private:
    // A JIT may never reuse an address, and then the index grows with its map. So it is small.
    struct Range {
        uint64_t start;
        // 0 once a later line has taken it over.
        uint64_t size : 28;
        uint64_t line_offset : 36;

        bool contains(uint64_t address) const { return address - start < size; }
    };

    void add(const PerfMapLine& line, uint64_t offset);
    void settle();

    // Both by start. None overlap.
    std::map<uint64_t, Range> recent_;
    std::deque<Range> settled_;
    // Lines added and ranges struck out since the two were last merged.
    size_t work_ = 0;
    // The text so far ended inside a line that was too long to wait for.
    bool is_inside_line_ = false;
    bool has_dropped_ = false;
};

}  // namespace erecord
