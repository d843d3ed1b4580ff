#pragma once

#include <cstdint>
#include <vector>

#include "format/capture/input.h"
#include "format/capture/segment.h"

namespace ecap {

// Follows the rows of a segment's held series from their ids to their releases.
class HoldReader {
public:
    struct Release {
        uint64_t id = 0;
        uint64_t time_ns = 0;
        uint64_t cause = 0;
        uint64_t bytes_left = 0;
        bool is_repeat = false;
    };

    HoldReader(Input& input, Segment::Series& series) : input_(input), series_(series) {}

    // Takes on the rows that a chunk has just added to the series.
    void add_rows(uint32_t first_id, uint64_t chunk_start_ns);
    void release(const Release& release);
    // A lost chunk may have released any row, and none may pass for a leak.
    void lose_track(uint64_t time_ns);

private:
    static constexpr uint32_t kNoRow = UINT32_MAX;

    Input& input_;
    Segment::Series& series_;
    // By id: its latest row, while that is held.
    std::vector<uint32_t> rows_ = {kNoRow};
    // No id below this one is still held.
    size_t first_followed_ = 1;
    // Ids past the last known one may be a lost chunk's.
    bool may_lack_ids_ = false;
};

}  // namespace ecap
