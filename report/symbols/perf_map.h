#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace ereport {

// Of a file that is called perf-PID.map.
std::optional<uint32_t> pid_of_perf_map(std::string_view path);

// Whether a file that starts so reads as a perf map.
bool starts_like_a_perf_map(std::string_view start);

// A perf map that is read after the recording. Nothing tells when a line came to hold, so where two
// give one address different names, neither names it.
class PerfMap {
public:
    explicit PerfMap(std::istream& text);

    enum class Doubt { kNone, kReused, kCutLine };
    struct Code {
        uint64_t end = 0;
        std::string name;
        Doubt doubt = Doubt::kNone;
    };

    // Null where no line covers the address.
    const Code* find(uint64_t address) const { return find(address, address); }
    // Any that lies between the two, which both count.
    const Code* find(uint64_t first, uint64_t last) const;

    bool empty() const { return code_.empty(); }
    // The lines that are neither blank nor entries, and the number of the first.
    size_t bad_lines() const { return bad_lines_; }
    size_t first_bad_line() const { return first_bad_line_; }

private:
    void add(uint64_t start, const Code& added);

    // By start. None overlap.
    std::map<uint64_t, Code> code_;
    size_t bad_lines_ = 0;
    size_t first_bad_line_ = 0;
};

}  // namespace ereport
