#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "format/capture/segment.h"
#include "report/profile/coverage.h"
#include "report/profile/filter.h"
#include "report/profile/weight.h"

namespace ereport {

// Finds what each recording held at one moment: at --to, or else at its end. Segments may come in
// any order, so which of them tells is known only after the last. Times are Unix times.
class Moment {
public:
    struct Block {
        uint32_t sample = 0;
        SplitWeight weight;
    };
    // The raw sample for a row of the segment's held series, or 0 where a filter drops its thread.
    using SampleOf = std::function<uint32_t(size_t row, uint64_t age_ns)>;

    Moment(const Filter& filter, const Coverage& coverage);

    void add(const ecap::Segment& segment, const SampleOf& sample_of);
    std::vector<Block> finish() &&;

private:
    struct Exit {
        uint64_t time_ns = 0;
        Block block;
    };
    struct Recording {
        // Of its latest segment that starts before the moment.
        uint64_t start_ns = 0;
        uint64_t end_ns = 0;
        std::vector<Block> held;
        // These count if the recording ends soon after them.
        std::vector<Exit> late_exits;
    };

    std::optional<Block> block_at(const ecap::Segment& segment, size_t row, uint64_t time_ns,
                                  const SampleOf& sample_of) const;
    void add_exits(const ecap::Segment& segment, const SampleOf& sample_of, Recording& recording);

    const Filter& filter_;
    uint64_t from_ns_;
    std::optional<uint64_t> moment_ns_;
    std::map<uint64_t, Recording> recordings_;
    // What the processes of commands held when they ended.
    std::vector<Block> exits_;
};

// When a row of the held series is in a timeline, by its recording's clock. Segments join without
// gap or overlap, also where files repeat each other. Empty where the filter's ages leave nothing.
std::optional<std::pair<uint64_t, uint64_t>> span_held(const ecap::Segment& segment, size_t row,
                                                       const Filter& filter);

}  // namespace ereport
