#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/base/limits.h"
#include "format/base/mix.h"
#include "format/capture/columns.h"
#include "format/capture/segment.h"
#include "format/capture/series.h"
#include "format/capture/wait_columns.h"
#include "record/model/event_types.h"
#include "record/model/frame.h"
#include "record/model/mapping.h"
#include "record/model/resolved_event.h"

namespace ecap::pb {
class Chunk;
class Module;
class Process;
}  // namespace ecap::pb

namespace erecord {

// Of one recording, with its counters.
inline constexpr size_t kMostSeries = ecap::kSeriesCount + ecap::limits::kCounters;

// The tables of one segment of the capture. Each thing gets an id and a row on first use.
class SegmentTables {
public:
    // `start_ns` is when the recording began. With `keeps_rows`, a RowCarrier can read it.
    explicit SegmentTables(uint64_t start_ns, bool keeps_rows = false);
    ~SegmentTables();

    uint32_t process_id(const ProcessDescription& process);
    // 0 for none.
    uint32_t labels_id(std::span<const ecap::Labels::value_type> labels);
    uint32_t thread_id(uint32_t process, uint32_t tid, std::string_view name, uint32_t labels = 0);
    void note_runtimes(uint32_t process, std::span<const ecap::RuntimeUse> runtimes);
    // Of the frames that lie in one.
    void note_mappings(uint32_t process, std::span<const Frame> frames);

    // `frames` is leaf first.
    uint32_t stack_id(std::span<const Frame> frames);
    // The part of a stack that is nearer the leaf than its first frame in one of `modules`.
    uint32_t cut_before(uint32_t stack, std::span<const CodeModule* const> modules);
    // As those of NameSink.
    void name(const Frame& frame);
    void rename(const Frame& frame);
    // For a row of this chunk that is kept elsewhere.
    void take_newest_names(ecap::SeriesRow& row);

    void add(const EventType& type, const ecap::SeriesRow& row) {
        series_[series_of(type)].type = &type;
        series_[series_of(type)].rows.push_back(row);
        ++series_rows_;
    }
    void add(const ecap::EndedWaitRow& row) {
        ended_.push_back(row);
        // It takes as much as two others.
        series_rows_ += 2;
    }

    void add_resident(uint32_t process, uint64_t bytes);

    // No less than a chunk of all its rows would take, and a quarter of what that takes parsed.
    size_t estimate_bytes() const;
    // It is time for a new segment.
    bool is_large() const;
    // What it holds by now does not count towards that.
    void begin_growing();
    // With so many rows more, it has carried all that it should.
    bool is_half_full(size_t rows) const;
    // Another sample could take it past what readers accept. What it must still take in, to finish
    // a sample or to name frames, is reduced to the mark of a cut.
    bool is_full() const;
    // Moves what was added since the last call into the chunk's tables.
    void flush(ecap::pb::Chunk& chunk);

private:
    friend class RowCarrier;

    struct NameKey {
        uint64_t owner;
        uint64_t number;
        // A comm is short enough to need no allocation.
        std::string name;
        bool operator==(const NameKey&) const = default;
    };
    struct FrameKey {
        uint64_t address;
        uint32_t module;
        uint32_t flags;
        bool operator==(const FrameKey&) const = default;
    };
    struct Hash {
        size_t operator()(const FrameKey& key) const {
            return mix(key.address, uint64_t{key.module} << 40 | uint64_t{key.flags} << 32);
        }
        size_t operator()(const NameKey& key) const {
            return mix(key.owner << 32 ^ key.number, std::hash<std::string>()(key.name));
        }
        size_t operator()(uint64_t key) const { return mix(0, key); }
    };
    struct Node {
        uint32_t parent;
        uint32_t frame;
        // The child that was last asked for: stacks mostly repeat their outer frames.
        uint32_t last_child : 31 = 0;
        // Most nodes have one child at most, which needs no entry in `children_`.
        uint32_t has_more_children : 1 = false;
    };
    struct NameRow {
        uint32_t frame, function, line;
        // The same for the rows of one inline chain, and higher for a later one.
        uint32_t chain;
    };
    struct Counts {
        uint32_t modules = 0, processes = 0, threads = 0, functions = 0, frames = 0, nodes = 0;
    };

    struct Series {
        const EventType* type = nullptr;
        std::vector<ecap::SeriesRow> rows;
    };

    // What has been flushed, and is in no other member.
    struct Kept {
        std::unique_ptr<ecap::pb::Chunk> rows;
        // By frame.
        tsl::robin_map<uint64_t, std::vector<NameRow>, Hash> names;
        tsl::robin_map<uint64_t, int32_t, Hash> inferred;
    };

    uint32_t add_module_row(const ecap::pb::Module& row);
    uint32_t add_process_row(const NameKey& key, const ecap::pb::Process& row);
    void add_arguments(const std::shared_ptr<const std::string>& command_line,
                       ecap::pb::Process& row);
    template <typename Row>
    void count_row(const Row& row, size_t list_entries = 0);
    uint32_t module_id(const CodeModule& module) {
        return module.written_in_segment == serial_ ? module.id_in_segment : add_module(module);
    }
    uint32_t add_module(const CodeModule& module);
    uint32_t frame_id(const FrameKey& key, const CodeModule& module, const FrameName* name);
    uint32_t node_id(uint32_t parent, uint32_t frame);
    uint32_t function_id(const FrameName& wanted);
    void add_name(uint32_t frame, const FrameName& name);
    void add_mapping(uint32_t process, const Mapping& mapping, const CodeModule& module);
    uint32_t with_newest_frames(uint32_t stack);
    void flush_stacks(ecap::pb::Chunk& chunk);
    void flush_series(ecap::pb::Chunk& chunk);
    Counts counts() const;

    // Differs from every earlier segment's, so that ids cached in other objects expire.
    uint64_t serial_;
    uint64_t start_ns_;
    std::unique_ptr<ecap::pb::Chunk> rows_;
    size_t row_bytes_ = 0;
    // What its rows take in a reader beyond their bytes, over four.
    size_t row_overhead_ = 0;
    std::set<std::shared_ptr<const std::string>> long_command_lines_;
    Counts flushed_;
    Counts carried_;
    size_t carried_row_bytes_ = 0;
    std::optional<Kept> kept_;

    uint32_t modules_ = 0;
    tsl::robin_map<NameKey, uint32_t, Hash> processes_;
    // By process.
    tsl::robin_map<uint64_t, std::vector<ecap::RuntimeUse>, Hash> runtimes_;
    tsl::robin_map<NameKey, uint32_t, Hash> threads_;
    tsl::robin_map<std::string, uint32_t> functions_;
    tsl::robin_map<FrameKey, uint32_t, Hash> frame_ids_;
    // By parent and frame.
    tsl::robin_map<uint64_t, uint32_t, Hash> children_;
    // By id less one.
    std::vector<FrameKey> frames_;
    // Since the last flush: the id of each inferred frame, and how far into its function it is.
    std::vector<std::pair<uint32_t, int32_t>> new_inferred_;
    // By id. The first stands for the empty stack.
    std::vector<Node> nodes_{1};
    // For each node, the same stack after the renames so far, or 0. Empty before the first rename.
    std::vector<uint32_t> renamed_nodes_;
    std::vector<NameRow> names_;
    size_t inlined_names_ = 0;
    std::map<ecap::Labels, uint32_t> label_ids_;
    // By id less one.
    std::vector<const ecap::Labels*> labels_;
    std::array<Series, kMostSeries> series_;
    std::vector<ecap::EndedWaitRow> ended_;
    size_t series_rows_ = 0;
};

}  // namespace erecord
