#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "format/capture/capture_reader.h"

namespace ereport {

struct Filter;

// The captures and the time that a profile stands for, once --host, --label, --from and --to have
// had their say.
struct Coverage {
    // Indexes. All of them where the filters leave none, so that a report can still name them.
    std::vector<size_t> captures;
    // The start of the earliest. All other times count from it.
    uint64_t start_unix_ns = 0;
    uint64_t from_ns = 0;
    uint64_t to_ns = 0;
    // The captures' durations added up: whole, and only what lies between those two.
    uint64_t recorded_ns = 0;
    uint64_t duration_ns = 0;
    uint64_t shortest_period_ns = ecap::Origin().period_ns;
    uint64_t longest_period_ns = ecap::Origin().period_ns;
    // The most CPU time that one sample stands for, which --max-overhead may have raised.
    double coarsest_sample_ns = ecap::Origin().period_ns;
    // Likewise for the events that are sampled by bytes.
    double coarsest_interval_bytes = 1;
    bool has_exact_times = true;
    // The user thinks in clock times, or has named a folder.
    bool shows_clock = false;

    uint64_t since_start(uint64_t unix_ns) const {
        return unix_ns > start_unix_ns ? unix_ns - start_unix_ns : 0;
    }
    // The width of a timeline's bars: a second, unless times are finer or span too many of them.
    uint64_t bin_ns() const;
};

Coverage coverage_of(const std::vector<ecap::CaptureSummary>& captures, const Filter& filter);

}  // namespace ereport
