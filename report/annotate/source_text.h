#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ereport {

// One source file's bytes, by line.
class SourceText {
public:
    static constexpr uint64_t kMostBytes = uint64_t{32} << 20;

    // A path comes from other people's captures, so it opens only a regular file of a real file
    // system. `problem` says why one that exists is of no use.
    static std::optional<SourceText> read(const std::string& path, std::string& problem);

    uint32_t line_count() const { return line_starts_.size(); }
    // From 1. Printable, without tabs, and cut where it is too long to read. Empty past the end.
    std::string line(uint32_t number) const;
    // As raw bytes: its own, and the one that it had before a checkout changed its line ends.
    std::vector<std::string> checksums() const;
    int64_t modified_unix_ns() const { return modified_unix_ns_; }

private:
    void split_lines();

    std::string bytes_;
    std::vector<uint32_t> line_starts_;
    int64_t modified_unix_ns_ = 0;
};

// Nothing where there is no such file.
std::optional<int64_t> modification_time_unix_ns(const std::string& path);

}  // namespace ereport
