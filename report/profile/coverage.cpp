#include "report/profile/coverage.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "format/base/time_units.h"
#include "report/profile/filter.h"

namespace ereport {
namespace {

std::vector<size_t> choose(const std::vector<ecap::CaptureSummary>& captures,
                           const Filter& filter) {
    std::vector<size_t> all(captures.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<size_t> chosen = all;
    std::erase_if(chosen, [&](size_t id) { return !filter.keeps_origin(captures[id].origin); });
    return chosen.empty() ? all : chosen;
}

}  // namespace

uint64_t Coverage::bin_ns() const {
    using ecap::kSecond;
    constexpr uint64_t kMostFineBins = 500;
    constexpr uint64_t kMostBins = 4000;
    uint64_t bin_ns = has_exact_times ? kSecond / 100 : kSecond;
    while ((to_ns - from_ns) / bin_ns > (bin_ns < kSecond ? kMostFineBins : kMostBins)) {
        bin_ns *= 10;
    }
    return bin_ns;
}

Coverage coverage_of(const std::vector<ecap::CaptureSummary>& captures, const Filter& filter) {
    Coverage coverage{choose(captures, filter)};
    std::vector<size_t> readable = coverage.captures;
    std::erase_if(readable, [&](size_t id) { return captures[id].chunks == 0; });
    if (readable.empty()) {
        return coverage;
    }
    // A capture that lost its origin has no date, so it counts only when all are like that.
    const auto start = [&](size_t id) {
        const ecap::CaptureSummary& capture = captures[id];
        return std::pair(!capture.origin.known, capture.origin.start_unix_ns + capture.start_ns);
    };
    coverage.start_unix_ns = start(std::ranges::min(readable, {}, start)).second;
    const auto period = [&](size_t id) { return captures[id].origin.period_ns; };
    coverage.shortest_period_ns = period(std::ranges::min(readable, {}, period));
    coverage.longest_period_ns = period(std::ranges::max(readable, {}, period));
    const auto coarsest = [&](size_t id) {
        return static_cast<double>(period(id)) * captures[id].highest_weight;
    };
    coverage.coarsest_sample_ns = coarsest(std::ranges::max(readable, {}, coarsest));

    const auto clipped = [&](uint64_t time_ns) {
        return std::clamp(time_ns, filter.from_ns.value_or(0), filter.to_ns.value_or(UINT64_MAX));
    };
    coverage.from_ns = coverage.to_ns = clipped(0);
    std::set<uint64_t> overlapping;
    for (const size_t id : readable) {
        if (captures[id].repeated_chunks > 0) {
            overlapping.insert(captures[id].recording_id);
        }
    }
    std::map<uint64_t, uint64_t> reached;
    std::ranges::stable_sort(readable, {}, start);
    for (const size_t id : readable) {
        const ecap::CaptureSummary& capture = captures[id];
        uint64_t first = coverage.since_start(start(id).second);
        const uint64_t end = first + capture.end_ns - capture.start_ns;
        if (overlapping.contains(capture.recording_id)) {
            uint64_t& earlier_end = reached[capture.recording_id];
            first = std::clamp(earlier_end, first, end);
            earlier_end = std::max(earlier_end, end);
        }
        coverage.to_ns = std::max(coverage.to_ns, clipped(end));
        coverage.recorded_ns += end - first;
        coverage.duration_ns += clipped(end) - clipped(first);
        coverage.coarsest_interval_bytes =
            std::max(coverage.coarsest_interval_bytes,
                     static_cast<double>(capture.origin.interval_bytes) * capture.highest_weight);
        coverage.has_exact_times &= capture.origin.has_timeline;
    }
    return coverage;
}

}  // namespace ereport
