#include "record/source/bpf/alloc/sampled_blocks.h"

#include <algorithm>

namespace erecord {
namespace {

using Kind = BlockChange::Kind;
using ecap::ReleaseCause;

constexpr std::pair<uint64_t, uint64_t> kLastKey{UINT64_MAX, UINT64_MAX};
// A block is in use if the sweep after its first marking has left it, and the next marking only
// ends after that sweep.
constexpr uint32_t kConfirmed = 2;

uint64_t end_of_pages(const heap_note& note) {
    return (note.block.address + note.size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

}  // namespace

// For blocks that BPF still has.
template <typename Test>
auto SampledBlocks::forgetting(Test test) {
    return [this, test](const Key& key, const Block& block) {
        const bool passes = test(key, block);
        if (passes) {
            forget_({key.first, key.second});
        }
        return passes;
    };
}

template <typename Test>
uint64_t SampledBlocks::release_blocks(Key first, Key last, Test test, BlockChange change,
                                       EventSink& sink) {
    const size_t known = blocks_.size();
    for (auto next = blocks_.lower_bound(first); next != blocks_.end() && next->first <= last;) {
        const auto block = next++;
        if (test(block->first, block->second)) {
            change.block_id = block->second.id;
            sink.on_block(change);
            blocks_.erase(block);
        }
    }
    return known - blocks_.size();
}

template <typename Test>
uint64_t SampledBlocks::release_mappings(Key first, Key last, Test test, BlockChange change,
                                         EventSink& sink) {
    const size_t known = mappings_.size();
    for (auto piece = pieces_.lower_bound(first); piece != pieces_.end() && piece->first <= last;) {
        const auto mapping = mappings_.find(piece->second.id);
        if (mapping != mappings_.end() && !test(mapping->second)) {
            ++piece;
            continue;
        }
        if (mapping != mappings_.end()) {
            change.block_id = mapping->first;
            sink.on_block(change);
            mappings_.erase(mapping);
        }
        piece = pieces_.erase(piece);
    }
    return known - mappings_.size();
}

uint64_t SampledBlocks::add(const heap_note& note, uint32_t pid, uint64_t time_ns,
                            EventSink& sink) {
    const Key key{note.block.life, note.block.address};
    const auto kind = static_cast<heap_note_kind>(note.kind);
    if (kind == NOTE_UNFOLLOWED) {
        return 0;
    }
    // Whatever was there has been freed, told or not.
    apply({.block = note.block,
           .size = note.size,
           .kind = kind == NOTE_MAPPING ? NOTE_UNMAPPING : NOTE_FREE},
          time_ns, sink);
    if (kind != NOTE_MAPPING) {
        blocks_[key] = {++last_id_, time_ns, pid,
                        kind,       0,       static_cast<float>(1 / chance_of_keeping(note)),
                        note.record};
        peak_ = std::max(peak_, blocks_.size());
    } else if (pieces_.size() < most_mappings_) {
        pieces_[key] = {++last_id_, end_of_pages(note)};
        mappings_[last_id_] = {time_ns, end_of_pages(note) - note.block.address, pid};
    } else {
        ++refused_mappings_;
        return 0;
    }
    return last_id_;
}

void SampledBlocks::apply(const heap_note& note, uint64_t time_ns, EventSink& sink) {
    if (note.kind == NOTE_FREE) {
        const Key key{note.block.life, note.block.address};
        const auto is_older = [&](const Key&, const Block& old) { return old.born_ns <= time_ns; };
        release_blocks(key, key, is_older, {.time_ns = time_ns}, sink);
    } else if (note.kind == NOTE_UNMAPPING) {
        unmap(note, time_ns, sink);
    } else {
        confirm(note, time_ns, sink);
    }
}

void SampledBlocks::unmap(const heap_note& note, uint64_t time_ns, EventSink& sink) {
    const uint64_t life = note.block.life;
    const uint64_t start = note.block.address;
    const uint64_t end = end_of_pages(note);
    auto next = pieces_.lower_bound({life, start});
    if (next != pieces_.begin() && std::prev(next)->first.first == life &&
        std::prev(next)->second.end > start) {
        --next;
    }
    while (start < end && next != pieces_.end() && next->first < Key{life, end}) {
        const uint64_t piece_start = next->first.second;
        const Piece piece = next->second;
        Mapping& mapping = mappings_.at(piece.id);
        if (mapping.born_ns > time_ns) {
            ++next;
            continue;
        }
        next = pieces_.erase(next);
        if (piece_start < start) {
            pieces_[{life, piece_start}] = {piece.id, start};
        }
        if (piece.end > end) {
            pieces_[{life, end}] = piece;
        }
        const uint64_t before = mapping.bytes;
        mapping.bytes -= std::min(piece.end, end) - std::max(piece_start, start);
        sink.on_block({piece.id, time_ns, mapping.bytes != 0 ? Kind::kShrunk : Kind::kReleased,
                       ReleaseCause::kFreed,
                       static_cast<double>(mapping.bytes) / static_cast<double>(before)});
        if (mapping.bytes == 0) {
            mappings_.erase(piece.id);
        }
    }
}

void SampledBlocks::confirm(const heap_note& note, uint64_t time_ns, EventSink& sink) {
    const uint64_t life = note.block.life;
    for (auto next = blocks_.lower_bound({life, 0});
         next != blocks_.end() && next->first.first == life; ++next) {
        Block& block = next->second;
        const bool counts = note.kind == NOTE_END_OF_MARKING || block.markings != 0;
        if (block.kind == NOTE_COLLECTED_BLOCK && block.markings < kConfirmed && counts) {
            if (++block.markings == kConfirmed) {
                sink.on_block({block.id, time_ns, Kind::kConfirmed});
            }
        }
    }
}

std::map<uint64_t, double> SampledBlocks::count_by_record(uint32_t pid) const {
    std::map<uint64_t, double> counts;
    for (const auto& [key, block] : blocks_) {
        if (block.pid == pid && block.kind == NOTE_COLLECTED_BLOCK) {
            counts[block.record] += block.samples;
        }
    }
    return counts;
}

void SampledBlocks::on_end(const EndOfProgram& end, EventSink& sink) {
    const uint64_t life = life_of(end.pid, end.start_time, end.exec_id);
    const BlockChange change{.time_ns = end.time_ns, .cause = end.cause};
    const auto all = [](const auto&...) { return true; };
    release_blocks({life, 0}, {life, UINT64_MAX}, forgetting(all), change, sink);
    release_mappings({life, 0}, {life, UINT64_MAX}, all, change, sink);
}

uint64_t SampledBlocks::stop_following(uint32_t pid, heap_note_kind kind, uint64_t time_ns,
                                       EventSink& sink) {
    const BlockChange change{.time_ns = time_ns, .cause = ReleaseCause::kUnfollowed};
    const auto is_its_block = [=](const Key&, const Block& block) {
        return block.pid == pid && block.kind == kind;
    };
    const auto is_its_mapping = [=](const Mapping& mapping) {
        return mapping.pid == pid && kind == NOTE_BLOCK;
    };
    return release_blocks({}, kLastKey, forgetting(is_its_block), change, sink) +
           release_mappings({}, kLastKey, is_its_mapping, change, sink);
}

uint64_t SampledBlocks::give_up_mappings(uint64_t time_ns, EventSink& sink) {
    return release_mappings(
        {}, kLastKey, [](const Mapping&) { return true; },
        {.time_ns = time_ns, .cause = ReleaseCause::kUnfollowed}, sink);
}

void SampledBlocks::keep_only(const std::function<bool(const block_key&)>& is_held,
                              uint64_t time_ns, EventSink& sink) {
    const auto is_gone = [&](const Key& key, const Block&) {
        return !is_held({key.first, key.second});
    };
    release_blocks({}, kLastKey, is_gone, {.time_ns = time_ns}, sink);
}

}  // namespace erecord
