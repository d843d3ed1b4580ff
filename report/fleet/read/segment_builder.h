#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "format/capture/segment.h"
#include "report/fleet/read/stack_store.h"

namespace ereport::fleet {

// Makes segments of a shard's merged rows, so that reports treat them as they do a file's.
class SegmentBuilder {
public:
    SegmentBuilder(const StackStore& store, const std::map<uint64_t, ThreadRow>& threads);

    // With `is_blurred`, it keeps only what the rows of a roll-up share.
    void begin(const Selection::Recording& recording, const Window& times, bool is_blurred);
    void add(const Answer& answer, const Measure& row);
    // It lasts until the next begin().
    ecap::Segment& segment() { return segment_; }

private:
    // The segment's ids for the store's. Only those that were set are cleared.
    class Numbers {
    public:
        explicit Numbers(size_t size) : ids_(size) {}

        uint32_t operator[](uint32_t key) const { return ids_[key]; }
        uint32_t add(uint32_t key);
        void clear();

    private:
        std::vector<uint32_t> ids_;
        std::vector<uint32_t> keys_;
    };
    using ProcessKey = std::tuple<uint32_t, uint64_t, std::string, uint64_t, std::string,
                                  std::vector<std::string>>;

    uint32_t add_module(uint64_t id);
    uint32_t add_frame(uint32_t number);
    uint32_t add_node(uint32_t number);
    uint32_t add_process(const ThreadRow& row);
    uint32_t add_thread(uint64_t id);
    ecap::Segment::Sample sample_of(uint64_t thread, const StackId& stack);
    void add_piece(const Answer& answer, const Measure& row);

    const StackStore& store_;
    const std::map<uint64_t, ThreadRow>& thread_rows_;
    ecap::Segment segment_;
    bool is_blurred_ = false;
    Numbers frames_;
    Numbers nodes_;
    std::map<uint64_t, uint32_t> modules_;
    std::map<ProcessKey, uint32_t> processes_;
    std::map<uint64_t, uint32_t> threads_;
    std::vector<uint32_t> path_;
};

}  // namespace ereport::fleet
