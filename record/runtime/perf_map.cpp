#include "record/runtime/perf_map.h"

#include <algorithm>
#include <charconv>
#include <utility>

namespace erecord {
namespace {

constexpr std::string_view kBlanks = " \t";

// Takes a number and the blanks after it off the front.
std::optional<uint64_t> take_hex(std::string_view& text) {
    text.remove_prefix(text.starts_with("0x") || text.starts_with("0X") ? 2 : 0);
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
    text.remove_prefix(end - text.data());
    const size_t next = text.find_first_not_of(kBlanks);
    if (error != std::errc{} || next == 0 || next == std::string_view::npos) {
        return std::nullopt;
    }
    text.remove_prefix(next);
    return value;
}

}  // namespace

std::optional<PerfMapLine> PerfMapLine::parse(std::string_view line) {
    line = line.substr(0, PerfMapIndex::kLongestLine);
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
    const std::optional<uint64_t> start = take_hex(line);
    const std::optional<uint64_t> size = take_hex(line);
    if (!start || !size || *start + *size <= *start) {
        return std::nullopt;
    }
    return PerfMapLine{*start, *start + *size, line};
}

void PerfMapIndex::add(const PerfMapLine& line, uint64_t offset) {
    // Code that was partly overwritten is gone as a whole.
    auto first = ranges_.lower_bound(line.start);
    if (first != ranges_.begin() && std::prev(first)->second.end > line.start) {
        --first;
    }
    const auto next = ranges_.erase(first, ranges_.lower_bound(line.end));
    ranges_.emplace_hint(next, line.start, Range{line.end, offset});
}

size_t PerfMapIndex::add_lines(std::string_view text, uint64_t offset) {
    size_t start = 0;
    while (start < text.size()) {
        const size_t end = std::min(text.find('\n', start), text.size());
        const bool is_cut = end == text.size();
        if (is_cut && end - start < kLongestLine) {
            break;
        }
        if (!std::exchange(is_inside_line_, is_cut)) {
            if (const auto line = PerfMapLine::parse(text.substr(start, end - start))) {
                add(*line, offset + start);
            }
        }
        start = is_cut ? end : end + 1;
    }
    return start;
}

std::optional<uint64_t> PerfMapIndex::find(uint64_t address) const {
    const auto next = ranges_.upper_bound(address);
    if (next == ranges_.begin() || std::prev(next)->second.end <= address) {
        return std::nullopt;
    }
    return std::prev(next)->second.line_offset;
}

}  // namespace erecord
