#include "format/capture/hold_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "format/base/limits.h"
#include "format/capture/reading_cost.h"

namespace ecap {

void HoldReader::add_rows(uint32_t first_id, uint64_t chunk_start_ns) {
    if (series_.holds.size() == series_.rows.size()) {
        return;
    }
    const size_t first = first_id == 0 && !may_lack_ids_ ? rows_.size() : first_id;
    if (first < rows_.size() || (first > rows_.size() && !may_lack_ids_)) {
        throw input_.refusal(fmt::format(
            "a chunk starts at holding {} where {} is next, and no lost chunk explains it", first,
            rows_.size()));
    }
    input_.charge((first - rows_.size()) * sizeof(kNoRow));
    rows_.resize(first, kNoRow);
    may_lack_ids_ = false;
    for (size_t row = series_.holds.size(); row < series_.rows.size(); ++row) {
        rows_.push_back(row);
        series_.holds.push_back({.from_ns = std::max(series_.rows[row].time_ns, chunk_start_ns)});
    }
}

void HoldReader::release(const Release& release) {
    if (release.id == 0 || (release.id >= rows_.size() && !may_lack_ids_)) {
        throw input_.refusal(
            fmt::format("it uses holding {}, which it has not defined", release.id));
    }
    if (release.bytes_left >= limits::kQuantity) {
        throw input_.refusal(std::string(kSizePastLimit));
    }
    if (release.id >= rows_.size() || rows_[release.id] == kNoRow) {
        return;
    }
    const uint32_t row = std::exchange(rows_[release.id], kNoRow);
    Segment::Hold& hold = series_.holds[row];
    hold.until_ns = std::max(release.time_ns, hold.from_ns);
    hold.ends_in_repeat = release.is_repeat;
    if (release.bytes_left == 0) {
        constexpr auto kLastKnown = static_cast<uint64_t>(ReleaseCause::kUnfollowed);
        hold.cause = static_cast<ReleaseCause>(std::min(release.cause, kLastKnown));
        return;
    }
    input_.charge(cost_of_row(kHeldSeries));
    rows_[release.id] = series_.rows.size();
    series_.holds.push_back({.from_ns = hold.until_ns});
    series_.rows.push_back(series_.rows[row]);
    series_.values.push_back({release.bytes_left, series_.values[row].back()});
}

void HoldReader::lose_track(uint64_t time_ns) {
    may_lack_ids_ = true;
    for (; first_followed_ < rows_.size(); ++first_followed_) {
        release({first_followed_, time_ns, static_cast<uint64_t>(ReleaseCause::kUnfollowed)});
    }
}

}  // namespace ecap
