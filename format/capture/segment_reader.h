#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "format/capture/hold_reader.h"
#include "format/capture/input.h"
#include "format/capture/segment.h"

namespace ecap {

namespace pb {
class Chunk;
class Names;
class Samples;
}  // namespace pb

// Gathers the rows of one segment's chunks, and refuses those that break the format's rules.
class SegmentReader {
public:
    explicit SegmentReader(Input& input);

    // Only `after_lost_chunks` may a chunk's first ids leave a gap.
    void add_tables(const pb::Chunk& chunk, bool after_lost_chunks);
    // After its tables. Returns its number of samples. Of a chunk that `repeats` an earlier
    // capture's, it takes only the states that later chunks build on.
    uint64_t add_events(const pb::Chunk& chunk, bool repeats);
    // Leaves out the samples that depend on a lost row.
    Segment finish() &&;

private:
    enum Table { kModule, kProcess, kThread, kFunction, kFrame, kNode, kTableCount };

    template <typename Row>
    void extend(Table table, std::vector<Row>& rows, uint32_t first_id, size_t added);
    uint32_t checked(Table table, uint64_t id) const;
    void add_modules(const pb::Chunk& chunk);
    void add_tasks(const pb::Chunk& chunk);
    void add_frames(const pb::Chunk& chunk);
    void add_names(const pb::Names& names);
    void add_nodes(const pb::Chunk& chunk);
    uint64_t add_rows(const pb::Chunk& chunk, const pb::Samples& samples, size_t series,
                      Segment::Series& kept);
    void add_counted(const pb::Chunk& chunk);
    void add_ended_waits(const pb::Chunk& chunk);
    void add_releases(const pb::Chunk& chunk, bool repeats);
    void add_residents(const pb::Chunk& chunk);
    void end_residents(uint64_t time_ns);
    void spread_losses();
    bool leads_to_lost_row(const Segment::Sample& row) const;
    void drop_unusable_waits();
    void drop_unusable_rows(Segment::Series& series) const;

    Input& input_;
    Segment segment_;
    HoldReader holds_{input_, segment_.series[kHeldSeries]};
    // By process: its size in `residents` that no later one has ended yet.
    std::map<uint32_t, size_t> open_residents_;
    bool has_chunks_ = false;
    bool gap_is_explained_ = false;
    // By id. Its size is also the table's number of rows so far.
    std::array<std::vector<bool>, kTableCount> lost_;
};

}  // namespace ecap
