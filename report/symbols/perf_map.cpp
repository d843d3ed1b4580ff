#include "report/symbols/perf_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "format/base/perf_map_line.h"
#include "format/base/text.h"

namespace ereport {
namespace {

using ecap::PerfMapLine;

std::string_view without_margins(std::string_view line) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    return ecap::trimmed(line.substr(line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
}

std::string_view from_second_word(std::string_view line) {
    return ecap::trimmed(line.substr(std::min(line.find(' '), line.size())));
}

// A JIT may list code that has no bytes, which is no fault of the file.
bool lists_empty_code(std::string_view line) {
    const std::string_view size = from_second_word(line);
    return size.find(' ') != size.npos && size.find_first_not_of("0x") == size.find(' ');
}

}  // namespace

std::optional<uint32_t> pid_of_perf_map(std::string_view path) {
    constexpr std::string_view kStart = "perf-";
    const std::string_view name = ecap::file_name_of(path);
    if (!name.starts_with(kStart)) {
        return std::nullopt;
    }
    uint32_t pid = 0;
    std::from_chars(name.data() + kStart.size(), name.data() + name.size(), pid);
    return name == fmt::format("perf-{}.map", pid) ? std::optional(pid) : std::nullopt;
}

bool starts_like_a_perf_map(std::string_view start) {
    const std::string_view line = without_margins(start.substr(0, start.find('\n')));
    // What nm prints has a letter where the size would be.
    const std::string_view size = from_second_word(line);
    return PerfMapLine::parse(line) && !(size.find(' ') == 1 && size.front() > '9');
}

PerfMap::PerfMap(std::istream& text) {
    std::array<char, PerfMapLine::kMostBytes + 1> buffer{};
    for (size_t number = 1; text.getline(buffer.data(), buffer.size()).gcount() > 0; ++number) {
        const bool is_long = text.fail();
        const size_t bytes = text.gcount() - (text.good() ? 1 : 0);
        const std::string_view line = without_margins({buffer.data(), bytes});
        if (is_long) {
            text.clear();
            text.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
        }
        if (const std::optional<PerfMapLine> entry = PerfMapLine::parse(line)) {
            // A map that was copied while it grew may end inside a name.
            add(entry->start, {entry->end, std::string(entry->name) + (is_long ? "..." : ""),
                               text.eof() ? Doubt::kCutLine : Doubt::kNone});
        } else if (!line.empty() && !lists_empty_code(line) && bad_lines_++ == 0) {
            first_bad_line_ = number;
        }
    }
}

void PerfMap::add(uint64_t start, const Code& added) {
    auto next = code_.upper_bound(start);
    if (next != code_.begin() && std::prev(next)->second.end > start) {
        --next;
    }
    for (; start < added.end; ++next) {
        const bool overlaps = next != code_.end() && next->first < added.end;
        if (const uint64_t end = overlaps ? next->first : added.end; start < end) {
            code_.emplace_hint(next, start, Code{end, added.name, added.doubt});
        }
        if (!overlaps) {
            return;
        }
        // Code that was partly overwritten is gone as a whole, and unlisted code may lie there now.
        Code& earlier = next->second;
        earlier.doubt = earlier.name == added.name ? earlier.doubt : Doubt::kReused;
        start = earlier.end;
    }
}

const PerfMap::Code* PerfMap::find(uint64_t first, uint64_t last) const {
    const auto next = code_.upper_bound(last);
    return next != code_.begin() && std::prev(next)->second.end > first ? &std::prev(next)->second
                                                                        : nullptr;
}

}  // namespace ereport
