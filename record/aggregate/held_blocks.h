#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "format/capture/columns.h"
#include "record/aggregate/segment_tables.h"
#include "record/model/block_change.h"

namespace erecord {

// The blocks that are held, as the holdings and releases of a capture. The source bounds them.
class HeldBlocks {
public:
    // Without `keeps_times`, one that is freed in the chunk of its birth leaves no row.
    explicit HeldBlocks(bool keeps_times) : keeps_times_(keeps_times) {}

    // Here and in `change`, times count from the start of the recording.
    void add(uint64_t id, ecap::SeriesRow row, bool awaits_confirmation);
    void apply(const BlockChange& change);

    // Before the tables are flushed.
    void settle(SegmentTables& tables);
    void flush(ecap::pb::Chunk& chunk);
    // Says how many found no room, and were given up.
    uint64_t carry(const SegmentTables& from, SegmentTables& to, bool has_room);

    // What is held, with what processes held when they ended.
    uint64_t never_freed_bytes() const { return never_freed_bytes_; }

private:
    struct Block {
        ecap::SeriesRow row;
        // In this segment's table; 0 until it is there.
        uint32_t holding = 0;
        bool is_confirmed = false;
    };
    struct Release {
        uint32_t holding;
        uint64_t time_ns;
        ecap::ReleaseCause cause;
        uint64_t bytes_left;
    };

    void write(Block& block);
    void confirm(uint64_t id, Block& block);

    bool keeps_times_;
    tsl::robin_map<uint64_t, Block> blocks_;
    // Those that were added or confirmed during this chunk.
    std::vector<uint64_t> fresh_;
    std::vector<ecap::SeriesRow> rows_;
    std::vector<Release> releases_;
    uint32_t flushed_ = 0;
    uint64_t never_freed_bytes_ = 0;
};

}  // namespace erecord
