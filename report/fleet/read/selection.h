#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "format/capture/capture_reader.h"
#include "report/fleet/listing.h"
#include "report/profile/load_options.h"

namespace ereport::fleet {

// The segments of one shard that a report is about.
struct Selection {
    struct Recording {
        ecap::Origin origin;
        uint64_t recording_id = 0;
        uint8_t lot = 0;
        // Of all its segments, and of the last.
        Window span;
        Window last;
    };

    // One for each unbroken run of a recording's segments.
    std::vector<ecap::CaptureSummary> captures;
    std::map<uint64_t, Recording> recordings;
    Slices slices;
    // The times of their segments, for the slices that tell of a state.
    std::map<uint64_t, Window> segment_of_slice;

    std::set<uint64_t> recordings_with_samples(const LoadOptions& options) const;
    bool is_of_last_segment(const Slice& slice) const {
        return segment_of_slice.at(slice.id).from_ns == recordings.at(slice.recording).last.from_ns;
    }
};

// Without a window it has no slices, and only tells of the segments.
Selection select_segments(Server& shard, const std::string& condition,
                          const std::optional<Window>& window, const LoadOptions& options);

}  // namespace ereport::fleet
