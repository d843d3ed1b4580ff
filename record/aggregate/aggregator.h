#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "format/capture/capture_writer.h"
#include "format/capture/columns.h"
#include "format/capture/series.h"
#include "record/aggregate/held_blocks.h"
#include "record/aggregate/segment_tables.h"
#include "record/model/ended_waits.h"
#include "record/model/event_catalog.h"
#include "record/model/frame.h"
#include "record/model/measurement.h"
#include "record/model/resolved_event.h"

namespace erecord {

// Running totals of what has reached the aggregate stage. The first seven count samples.
struct AggregateTotals {
    uint64_t unwound_in_kernel = 0;
    uint64_t unwound_in_recorder = 0;
    uint64_t complete = 0;
    uint64_t truncated = 0;
    uint64_t lost_to_full_segment = 0;
    uint64_t lost_to_memory = 0;
    uint64_t lost_undefined = 0;
    // By series: its amount, and for a counter or one whose values are estimated the samples that
    // it lost.
    std::array<uint64_t, kMostSeries> amounts{};
    std::array<uint64_t, kMostSeries> without_room{};

    uint64_t written() const { return unwound_in_kernel + unwound_in_recorder; }
    void add_losses(std::vector<ecap::Loss>& losses) const;
    void add_notes(const EventCatalog& events, std::vector<ecap::RunningNote>& notes) const;
};

// The aggregate stage: makes events into the rows of a segment, and counts what becomes of each.
class Aggregator final : public NameSink {
public:
    // `start_ns` is when the recording began. Without `keeps_times`, a chunk's equal rows merge.
    Aggregator(uint64_t start_ns, bool keeps_times, bool holds_blocks = false);

    // False where there is no room for these events, which then count as lost. It is asked first,
    // as the other stages need memory for them too.
    bool admit(const Measurement& measured);
    void add(const ResolvedEvent& event);
    void add(const ResolvedCount& count);
    void add(const ResolvedEndedWaits& ended);
    void apply(BlockChange change);
    // Its id in this segment; 0 where there is no room.
    uint32_t process_row(const ProcessDescription& process);
    void add_resident(uint32_t process, uint64_t bytes) { tables_->add_resident(process, bytes); }

    void name(const Frame& frame) override { tables_->name(frame); }
    void rename(const Frame& frame) override { tables_->rename(frame); }

    // Moves the rows so far into the chunk. After `ends_segment` the tables start afresh.
    void end_period(ecap::pb::Chunk& chunk, bool ends_segment);
    bool wants_new_segment() const;

    const AggregateTotals& totals() const { return totals_; }
    void add_warnings(std::vector<std::string>& warnings) const;

private:
    struct StoredStack {
        uint32_t process = 0;
        ecap::RowStacks stacks;
        uint32_t labels = 0;
    };

    // Its stack must have a number.
    StoredStack stack_of(const ResolvedCount& count);
    ecap::SeriesRow row_of(const Measurement& measured, const StoredStack& stack);
    void add_row(const Measurement& measured, const StoredStack& stack, bool was_walked_in_kernel);
    uint64_t since_start(uint64_t time_ns) const {
        return std::max(time_ns, start_ns_) - start_ns_;
    }
    void lose(const Measurement& measured, uint64_t& samples);

    uint64_t start_ns_;
    bool keeps_times_;
    bool holds_blocks_;
    std::unique_ptr<SegmentTables> tables_;
    HeldBlocks blocks_;
    // By stack number.
    std::vector<StoredStack> numbered_;
    AggregateTotals totals_;
    // Of the types whose events are not samples.
    std::array<bool, ecap::kSeriesCount> has_lost_{};
};

}  // namespace erecord
