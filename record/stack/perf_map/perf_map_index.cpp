#include "record/stack/perf_map/perf_map_index.h"

#include <algorithm>
#include <utility>

namespace erecord {
namespace {

constexpr uint64_t kLargestSize = (uint64_t{1} << 28) - 1;
constexpr size_t kLeastWorkToSettle = 1024;

}  // namespace

void PerfMapIndex::add(const PerfMapLine& line, uint64_t offset) {
    // Code that was partly overwritten is gone as a whole.
    auto first = recent_.lower_bound(line.start);
    if (first != recent_.begin() && std::prev(first)->second.contains(line.start)) {
        --first;
    }
    const auto next = recent_.erase(first, recent_.lower_bound(line.end));
    auto old = std::ranges::lower_bound(settled_, line.start, {}, &Range::start);
    if (old != settled_.begin() && std::prev(old)->contains(line.start)) {
        --old;
    }
    for (; old != settled_.end() && old->start < line.end; ++old) {
        old->size = 0;
        ++work_;
    }
    if (offset <= kLargestOffset) {
        const uint64_t size = std::min(line.end - line.start, kLargestSize);
        recent_.emplace_hint(next, line.start, Range{line.start, size, offset});
    }
    if (++work_ > kLeastWorkToSettle + settled_.size() / 64) {
        settle();
    }
}

void PerfMapIndex::settle() {
    std::erase_if(settled_, [](const Range& range) { return range.size == 0; });
    size_t kept = settled_.size();
    size_t place = kept + recent_.size();
    settled_.resize(place);
    // From the back, so that it needs no second copy.
    for (auto fresh = recent_.rbegin(); fresh != recent_.rend();) {
        const bool is_old_higher = kept != 0 && settled_[kept - 1].start > fresh->first;
        settled_[--place] = is_old_higher ? settled_[--kept] : (fresh++)->second;
    }
    recent_.clear();
    work_ = 0;
}

void PerfMapIndex::drop_older(size_t count, std::vector<uint64_t> addresses) {
    settle();
    if (settled_.size() <= count) {
        return;
    }
    std::vector<uint64_t> offsets(settled_.size());
    std::ranges::transform(settled_, offsets.begin(),
                           [](const Range& range) -> uint64_t { return range.line_offset; });
    const auto newest_dropped = offsets.begin() + static_cast<ptrdiff_t>(count);
    std::ranges::nth_element(offsets, newest_dropped, std::greater());
    std::ranges::sort(addresses);
    std::erase_if(settled_, [&](const Range& range) {
        const auto address = std::ranges::lower_bound(addresses, range.start);
        return range.line_offset <= *newest_dropped &&
               (address == addresses.end() || !range.contains(*address));
    });
    has_dropped_ = true;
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
    const auto recent = recent_.upper_bound(address);
    if (recent != recent_.begin() && std::prev(recent)->second.contains(address)) {
        return uint64_t{std::prev(recent)->second.line_offset};
    }
    const auto settled = std::ranges::upper_bound(settled_, address, {}, &Range::start);
    if (settled != settled_.begin() && std::prev(settled)->contains(address)) {
        return uint64_t{std::prev(settled)->line_offset};
    }
    return std::nullopt;
}

}  // namespace erecord
