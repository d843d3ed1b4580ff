#include "record/aggregate/held_blocks.h"

#include <algorithm>
#include <cmath>

#include "format/base/time_units.h"
#include "format/capture.pb.h"
#include "record/aggregate/row_carrier.h"

namespace erecord {

using ecap::kMillisecond;

void HeldBlocks::write(Block& block) {
    if (block.is_confirmed && block.holding == 0) {
        rows_.push_back(block.row);
        block.holding = flushed_ + rows_.size();
    }
}

void HeldBlocks::confirm(uint64_t id, Block& block) {
    block.is_confirmed = true;
    never_freed_bytes_ += block.row.values.front();
    fresh_.push_back(id);
    if (keeps_times_) {
        write(block);
    }
}

void HeldBlocks::add(uint64_t id, ecap::SeriesRow row, bool awaits_confirmation) {
    // Whole milliseconds pack better.
    row.time_ns -= keeps_times_ ? 0 : row.time_ns % kMillisecond;
    Block& block = blocks_[id] = {row};
    if (awaits_confirmation) {
        fresh_.push_back(id);
    } else {
        confirm(id, block);
    }
}

void HeldBlocks::apply(const BlockChange& change) {
    const auto found = blocks_.find(change.block_id);
    if (found == blocks_.end()) {
        return;
    }
    Block& block = found.value();
    if (change.kind == BlockChange::Kind::kConfirmed) {
        return confirm(change.block_id, block);
    }
    if (change.cause != ecap::ReleaseCause::kFreed) {
        write(block);
    }
    uint64_t& bytes = block.row.values.front();
    const bool is_shrunk = change.kind == BlockChange::Kind::kShrunk;
    const uint64_t left =
        is_shrunk
            ? std::max<uint64_t>(std::llround(change.share_left * static_cast<double>(bytes)), 1)
            : 0;
    if (block.is_confirmed && change.cause != ecap::ReleaseCause::kProcessEnded) {
        never_freed_bytes_ -= bytes - left;
    }
    if (block.holding != 0) {
        const uint64_t time_ns =
            change.time_ns - (keeps_times_ ? 0 : change.time_ns % kMillisecond);
        releases_.push_back(
            {block.holding, std::max(time_ns, block.row.time_ns), change.cause, left});
    }
    bytes = left;
    if (!is_shrunk) {
        blocks_.erase(found);
    }
}

void HeldBlocks::settle(SegmentTables& tables) {
    for (const uint64_t id : fresh_) {
        if (const auto found = blocks_.find(id); found != blocks_.end()) {
            tables.take_newest_names(found.value().row);
            write(found.value());
        }
    }
    fresh_.clear();
    for (ecap::SeriesRow& row : rows_) {
        tables.take_newest_names(row);
    }
}

void HeldBlocks::flush(ecap::pb::Chunk& chunk) {
    if (flushed_ != 0 || !rows_.empty()) {
        chunk.mutable_first_ids()->set_holding(flushed_ + 1);
    }
    if (!rows_.empty()) {
        ecap::fill_series(chunk, ecap::kHeldSeries, rows_);
        flushed_ += rows_.size();
        rows_.clear();
    }
    if (!releases_.empty()) {
        std::ranges::stable_sort(releases_, {}, &Release::time_ns);
        ecap::pb::Releases& columns = *chunk.mutable_releases();
        ecap::fill_deltas(*columns.mutable_holding_delta(), releases_, &Release::holding);
        ecap::fill_deltas(*columns.mutable_time_ns_delta(), releases_, &Release::time_ns);
        ecap::fill_column(*columns.mutable_cause(), releases_, &Release::cause);
        ecap::fill_column(*columns.mutable_bytes_left(), releases_, &Release::bytes_left);
        releases_.clear();
    }
}

uint64_t HeldBlocks::carry(const SegmentTables& from, SegmentTables& to, bool has_room) {
    flushed_ = 0;
    if (blocks_.empty()) {
        return 0;
    }
    // Ids grow with time, and the oldest are the likeliest leaks.
    std::vector<uint64_t> ids;
    ids.reserve(blocks_.size());
    for (const auto& [id, block] : blocks_) {
        ids.push_back(id);
    }
    std::ranges::sort(ids);
    RowCarrier carrier(from, to);
    uint64_t given_up = 0;
    for (const uint64_t id : ids) {
        Block& block = blocks_.at(id);
        if (has_room && !to.is_half_full(rows_.size())) {
            carrier.carry(block.row);
            block.holding = 0;
            write(block);
        } else {
            never_freed_bytes_ -= block.is_confirmed ? block.row.values.front() : 0;
            blocks_.erase(id);
            ++given_up;
        }
    }
    to.begin_growing();
    return given_up;
}

}  // namespace erecord
