#pragma once

#include <map>
#include <vector>

#include "record/model/event_source.h"
#include "record/model/heap_prober.h"
#include "record/source/bpf/alloc/sampled_blocks.h"

namespace erecord {

// The blocks that a collector had sampled before its probes were set. Only its own counts tell of
// them, by record and not by address.
class EarlierBlocks {
public:
    // `later` has those that the probes saw, and must outlive it.
    EarlierBlocks(size_t most_blocks, SampledBlocks& later) : room_(most_blocks), later_(later) {}

    void add(EarlierHeap heap) { waiting_.push_back(std::move(heap)); }
    // Passes on those that were added.
    void pass_on(EventSink& sink);
    // Releases as many as the counts no longer allow for.
    void check(uint64_t now_ns, EventSink& sink);
    void on_end(const EndOfProgram& end, EventSink& sink);

    uint64_t refused() const { return refused_; }

private:
    struct Held {
        EarlierHeap heap;
        // By record. Its blocks have the next so many as its `count`.
        std::vector<uint64_t> first_ids;
    };

    size_t room_;
    SampledBlocks& later_;
    std::vector<EarlierHeap> waiting_;
    // By pid.
    std::map<uint32_t, Held> held_;
    uint64_t refused_ = 0;
};

}  // namespace erecord
