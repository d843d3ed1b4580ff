#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace erecord {

// A line of a perf map: start and size in hexadecimal, then the name.
struct PerfMapLine {
    uint64_t start = 0;
    uint64_t end = 0;
    std::string_view name;

    static std::optional<PerfMapLine> parse(std::string_view line);
};

// Which line of a perf map names each address. A later line takes over what it covers.
class PerfMapIndex {
public:
    static constexpr size_t kLongestLine = 4096;

    // `text` lies at `offset` in the file. Returns how much of it was taken: whole lines only.
    size_t add_lines(std::string_view text, uint64_t offset);
    // Where in the file the line starts.
    std::optional<uint64_t> find(uint64_t address) const;
    size_t size() const { return ranges_.size(); }

private:
    struct Range {
        uint64_t end;
        uint64_t line_offset;
    };

    void add(const PerfMapLine& line, uint64_t offset);

    // By start. None overlap.
    std::map<uint64_t, Range> ranges_;
    // The text so far ended inside a line that was too long to wait for.
    bool is_inside_line_ = false;
};

}  // namespace erecord
