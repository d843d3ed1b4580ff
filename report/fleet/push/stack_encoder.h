#pragma once

#include <cstdint>
#include <vector>

#include "format/capture/segment.h"
#include "report/fleet/push/batch.h"

namespace ereport::fleet {

// Gives a segment's modules, frames and stacks their ids, and adds the new ones to a batch.
class StackEncoder {
public:
    // The rows are kept until `last_day`.
    StackEncoder(const ecap::Segment& segment, uint32_t last_day, SentRows& sent, Batch& batch);

    uint64_t module_id(uint32_t row);
    StackId stack_id(const ecap::Segment::Sample& row);

private:
    struct Path {
        StackId hash{};
        // Of its first frames from the root.
        uint32_t root_hash = 0;
        uint32_t depth = 0;
    };

    uint64_t add_frame(const ecap::Segment::Frame& frame);
    void put_names(const ecap::Segment::Frame& frame, FrameRow& row) const;
    void send(const FrameRow& row);
    std::vector<uint64_t> frames_of(uint32_t node) const;

    const ecap::Segment& segment_;
    uint32_t last_day_;
    SentRows& sent_;
    Batch& batch_;
    // By the segment's ids.
    std::vector<uint64_t> modules_;
    std::vector<uint64_t> frames_;
    std::vector<Path> paths_;
};

}  // namespace ereport::fleet
