#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "bpf/event/alloc/alloc_wire.h"
#include "record/model/event_source.h"
#include "record/model/heap_prober.h"

namespace erecord {

// Of a call that a sampler has passed on, or of any where there is none.
inline double chance_of_keeping(const heap_note& note) {
    return std::min(static_cast<double>(kept_part(note.size, note.first_interval)) /
                        static_cast<double>(note.interval),
                    1.0);
}

// The sampled blocks and mappings that are held, by address. Later stages know them by their ids.
class SampledBlocks {
public:
    // BPF bounds the blocks, and this the mappings. `forget` takes a block out of BPF's map.
    SampledBlocks(size_t most_mappings, std::function<void(const block_key&)> forget)
        : most_mappings_(most_mappings), forget_(std::move(forget)) {}

    // Returns its id; 0 where it is not followed.
    uint64_t add(const heap_note& note, uint32_t pid, uint64_t time_ns, EventSink& sink);
    // Of any kind that no sample follows.
    void apply(const heap_note& note, uint64_t time_ns, EventSink& sink);

    void on_end(const EndOfProgram& end, EventSink& sink);
    // These two return how many they gave up. Mappings go with NOTE_BLOCK.
    uint64_t stop_following(uint32_t pid, heap_note_kind kind, uint64_t time_ns, EventSink& sink);
    uint64_t give_up_mappings(uint64_t time_ns, EventSink& sink);
    // For the frees that were not told: the blocks that BPF no longer has are freed.
    void keep_only(const std::function<bool(const block_key&)>& is_held, uint64_t time_ns,
                   EventSink& sink);

    // Sets so many ids aside, and returns the first.
    uint64_t take_ids(uint64_t count) { return std::exchange(last_id_, last_id_ + count) + 1; }
    // How many of a collector's own samples those stand for.
    std::map<uint64_t, double> count_by_record(uint32_t pid) const;

    uint64_t refused_mappings() const { return refused_mappings_; }
    size_t peak() const { return peak_; }

private:
    // A life and an address.
    using Key = std::pair<uint64_t, uint64_t>;
    struct Block {
        uint64_t id = 0;
        uint64_t born_ns = 0;
        uint32_t pid = 0;
        heap_note_kind kind = NOTE_BLOCK;
        // Of a collected one: how many collections have begun since, up to the one that confirms
        // it.
        uint32_t markings = 0;
        float samples = 0;
        uint64_t record = 0;
    };
    // What is left of a mapping may lie in several.
    struct Piece {
        uint64_t id = 0;
        uint64_t end = 0;
    };
    struct Mapping {
        uint64_t born_ns = 0;
        uint64_t bytes = 0;
        uint32_t pid = 0;
    };

    template <typename Test>
    auto forgetting(Test test);
    template <typename Test>
    uint64_t release_blocks(Key first, Key last, Test test, BlockChange change, EventSink& sink);
    template <typename Test>
    uint64_t release_mappings(Key first, Key last, Test test, BlockChange change, EventSink& sink);
    void unmap(const heap_note& note, uint64_t time_ns, EventSink& sink);
    void confirm(const heap_note& note, uint64_t time_ns, EventSink& sink);

    size_t most_mappings_;
    std::function<void(const block_key&)> forget_;
    std::map<Key, Block> blocks_;
    std::map<Key, Piece> pieces_;
    // By id.
    std::map<uint64_t, Mapping> mappings_;
    uint64_t last_id_ = 0;
    uint64_t refused_mappings_ = 0;
    size_t peak_ = 0;
};

}  // namespace erecord
