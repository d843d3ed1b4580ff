#include "report/profile/moment.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "format/base/time_units.h"

namespace ereport {
namespace {

using ecap::kSecond;
using Hold = ecap::Segment::Hold;

// Recorders that were stopped together do not end at quite the same time.
constexpr uint64_t kStaleAfterNs = 2 * kSecond;
// An exit this close to the end of a recording is probably what ended it.
constexpr uint64_t kLateExitNs = kSecond;

const ecap::Segment::Series& held_series(const ecap::Segment& segment) {
    return segment.series[ecap::kHeldSeries];
}

}  // namespace

Moment::Moment(const Filter& filter, const Coverage& coverage)
    : filter_(filter), from_ns_(filter.from_ns ? coverage.start_unix_ns + *filter.from_ns : 0) {
    if (filter.moment_ns) {
        moment_ns_ = coverage.start_unix_ns + *filter.moment_ns;
    }
}

// `time_ns` is by the recording's clock.
std::optional<Moment::Block> Moment::block_at(const ecap::Segment& segment, size_t row,
                                              uint64_t time_ns, const SampleOf& sample_of) const {
    const ecap::Segment::Series& series = held_series(segment);
    const uint64_t age_ns = time_ns - std::min(time_ns, series.rows[row].time_ns);
    const uint32_t sample = filter_.keeps_age(age_ns) ? sample_of(row, age_ns) : 0;
    if (sample == 0) {
        return std::nullopt;
    }
    return Block{sample, SplitWeight::of_estimate(series.rows[row].count, series.values[row])};
}

void Moment::add(const ecap::Segment& segment, const SampleOf& sample_of) {
    const uint64_t zero_ns = segment.origin.start_unix_ns;
    const uint64_t start_ns = zero_ns + segment.start_ns;
    const uint64_t end_ns = zero_ns + segment.end_ns;
    if (moment_ns_ && start_ns >= *moment_ns_) {
        return;
    }
    Recording& recording = recordings_[segment.recording_id];
    if (!moment_ns_) {
        add_exits(segment, sample_of, recording);
    }
    if (std::tie(start_ns, end_ns) < std::tie(recording.start_ns, recording.end_ns)) {
        return;
    }
    recording.start_ns = start_ns;
    recording.end_ns = end_ns;
    recording.held.clear();
    const uint64_t time_ns = std::min(end_ns, moment_ns_.value_or(end_ns)) - zero_ns;
    const ecap::Segment::Series& series = held_series(segment);
    for (size_t row = 0; row < series.holds.size(); ++row) {
        const Hold& hold = series.holds[row];
        const bool is_held = time_ns == segment.end_ns
                                 ? hold.until_ns == Hold::kUnreleased
                                 : hold.from_ns < time_ns && time_ns <= hold.until_ns;
        if (const auto block =
                is_held ? block_at(segment, row, time_ns, sample_of) : std::nullopt) {
            recording.held.push_back(*block);
        }
    }
}

void Moment::add_exits(const ecap::Segment& segment, const SampleOf& sample_of,
                       Recording& recording) {
    const bool is_command = segment.origin.target.starts_with("command");
    const ecap::Segment::Series& series = held_series(segment);
    for (size_t row = 0; row < series.holds.size(); ++row) {
        const Hold& hold = series.holds[row];
        if (hold.cause != ecap::ReleaseCause::kProcessEnded || hold.ends_in_repeat) {
            continue;
        }
        const uint64_t time_ns = segment.origin.start_unix_ns + hold.until_ns;
        const bool may_count = is_command || hold.until_ns + kLateExitNs >= segment.end_ns;
        const auto block = may_count && time_ns >= from_ns_
                               ? block_at(segment, row, hold.until_ns, sample_of)
                               : std::nullopt;
        if (block && is_command) {
            exits_.push_back(*block);
        } else if (block) {
            recording.late_exits.push_back({time_ns, *block});
        }
    }
}

std::vector<Moment::Block> Moment::finish() && {
    std::vector<Block> blocks = std::move(exits_);
    for (const auto& [id, recording] : recordings_) {
        if (moment_ns_ ? recording.end_ns + kStaleAfterNs < *moment_ns_
                       : recording.end_ns < from_ns_) {
            continue;
        }
        blocks.insert(blocks.end(), recording.held.begin(), recording.held.end());
        for (const Exit& exit : recording.late_exits) {
            if (exit.time_ns + kLateExitNs >= recording.end_ns) {
                blocks.push_back(exit.block);
            }
        }
    }
    return blocks;
}

std::optional<std::pair<uint64_t, uint64_t>> span_held(const ecap::Segment& segment, size_t row,
                                                       const Filter& filter) {
    const Hold& hold = held_series(segment).holds[row];
    const uint64_t birth_ns = held_series(segment).rows[row].time_ns;
    const uint64_t from_ns =
        std::max({hold.from_ns, segment.new_from_ns, birth_ns + filter.min_age_ns.value_or(0)});
    const uint64_t until_ns = std::min(
        {hold.until_ns, segment.end_ns, birth_ns + filter.max_age_ns.value_or(segment.end_ns)});
    return from_ns < until_ns ? std::optional(std::pair(from_ns, until_ns)) : std::nullopt;
}

}  // namespace ereport
