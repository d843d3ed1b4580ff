#include "record/stack/runtime/jvm/code_cache.h"

#include <algorithm>
#include <numeric>

#include "format/base/mix.h"
#include "record/stack/runtime/block_reader.h"
#include "record/system/clock.h"

namespace erecord::jvm {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);
constexpr uint64_t kMostHeaps = 8;
constexpr uint64_t kMostFrameWords = 1 << 20;
constexpr size_t kLongestName = 128;
constexpr size_t kEntryBytes = 64;

// How many of the newest blobs are watched, and for how long one that was freed is remembered.
constexpr size_t kWatched = 8;
constexpr uint64_t kRememberedNs = 2 * kSecond;

}  // namespace

bool CodeCache::find_heaps() {
    std::vector<uint64_t> addresses;
    if (layout_.only_heap) {
        addresses.push_back(read_field(memory_, layout_.only_heap).value_or(0));
    } else {
        const uint64_t list = read_field(memory_, layout_.heaps).value_or(0);
        const uint64_t items = read_field(memory_, layout_.list_items, list).value_or(0);
        addresses.resize(
            std::min(read_field(memory_, layout_.list_length, list).value_or(0), kMostHeaps));
        memory_.read(items, addresses.data(), addresses.size() * kWord);
    }
    heaps_.clear();
    for (const uint64_t address : addresses) {
        const auto member = [&](const Field& field, uint64_t offset = 0) {
            return read_field(memory_, field, address + offset).value_or(0);
        };
        const Heap heap{{member(layout_.space_start, layout_.heap_memory.offset),
                         member(layout_.space_end, layout_.heap_memory.offset)},
                        member(layout_.space_start, layout_.heap_map.offset),
                        static_cast<unsigned>(member(layout_.heap_segment_bits))};
        constexpr unsigned kMostSegmentBits = 16;
        if (heap.map != 0 && heap.segment_bits - 1 < kMostSegmentBits) {
            heaps_.push_back(heap);
        }
    }
    return !heaps_.empty();
}

const CodeCache::Heap* CodeCache::heap_of(uint64_t address) const {
    const auto heap = std::ranges::find_if(
        heaps_, [=](const Heap& other) { return other.addresses.contains(address); });
    return heap != heaps_.end() ? &*heap : nullptr;
}

CodeCache::Found CodeCache::find(uint64_t address, std::string_view sampled) {
    const auto next = present_.upper_bound(address);
    Blob* blob =
        next != present_.end() && next->second->code.contains(address) ? next->second : nullptr;
    if (blob && was_there(*blob)) {
        return {blob};
    }
    if (blob && !blob->is_gone && blob->first_seen_ns <= memory_.event_ns()) {
        return {.doubt = Doubt::kUnreadable};
    }
    if (!blob || blob->is_gone) {
        blob = names_.is_full() ? nullptr : read(address);
    }
    if (!blob) {
        if (names_.is_full() || !memory_.load<char>(address)) {
            return {.doubt = Doubt::kUnreadable};
        }
        note_freed(memory_.event_ns());
        return {.doubt = Doubt::kReplaced};
    }
    if (blob->method != 0 && may_have_replaced_other_code(address, sampled)) {
        return {.doubt = Doubt::kReplaced};
    }
    blob->first_seen_ns = blob->last_used_ns = memory_.event_ns();
    return {blob};
}

bool CodeCache::is_still_there(Blob& blob) {
    if (blob.is_gone) {
        return false;
    }
    const uint64_t now_ns = memory_.now_ns();
    const std::string block =
        read_bytes(memory_, blob.block, layout_.block_bytes + layout_.compiled_bytes);
    if (block.empty()) {
        return !memory_.is_cut_off() && !is_freed_within(now_ns - blob.last_seen_ns) &&
               !unloading_.has_happened();
    }
    if (print_of(block, blob.method != 0) == blob.print) {
        blob.last_seen_ns = now_ns;
        return true;
    }
    blob.is_gone = true;
    note_freed(blob.last_used_ns);
    return false;
}

void CodeCache::note_freed(uint64_t used_ns) {
    const uint64_t now_ns = memory_.now_ns();
    const uint64_t after_ns = now_ns - std::min(now_ns, used_ns);
    if (after_ns < freed_after_ns_ || now_ns > freed_seen_ns_ + kRememberedNs) {
        freed_after_ns_ = after_ns;
        freed_seen_ns_ = now_ns;
    }
}

// Nothing in a compiled method tells since when it has been there.
bool CodeCache::may_have_replaced_other_code(uint64_t address, std::string_view sampled) {
    // The JVM patches a call or an entry in place.
    constexpr int kMostPatchedBytes = 16;
    const std::string now = sampled.empty() ? "" : read_bytes(memory_, address, sampled.size());
    if (std::transform_reduce(now.begin(), now.end(), sampled.begin(), 0, std::plus(),
                              std::not_equal_to()) > kMostPatchedBytes) {
        note_freed(memory_.event_ns());
        return true;
    }
    look_at_newest();
    return memory_.is_cut_off() || is_freed_within(memory_.now_ns() - memory_.event_ns()) ||
           unloading_.has_happened();
}

// Code is seen to be gone only at the next look, so it may well have gone in half the time.
bool CodeCache::is_freed_within(uint64_t waited_ns) const {
    return freed_seen_ns_ != 0 && memory_.now_ns() <= freed_seen_ns_ + kRememberedNs &&
           freed_after_ns_ / 2 <= waited_ns;
}

void CodeCache::look_at_newest() {
    for (Blob* blob : newest_) {
        if (blob->last_seen_ns < memory_.event_ns()) {
            is_still_there(*blob);
        }
    }
}

// The map has a byte for each segment: how far back to go on, or 0 at the start of a block.
std::optional<uint64_t> CodeCache::find_block(uint64_t address) {
    constexpr uint64_t kUnused = 0xff;
    constexpr int kMostHops = 100'000;
    const Heap* heap = heap_of(address);
    if (!heap) {
        return std::nullopt;
    }
    BlockReader map(memory_);
    uint64_t segment = (address - heap->addresses.start) >> heap->segment_bits;
    for (int hops = 0; hops < kMostHops; ++hops) {
        const uint64_t back = map.number(heap->map + segment, 1).value_or(kUnused);
        if (back == 0) {
            return heap->addresses.start + (segment << heap->segment_bits);
        }
        if (back == kUnused || back > segment) {
            break;
        }
        segment -= back;
    }
    return std::nullopt;
}

// A block that was freed keeps its contents, and its end may already hold other code.
uint64_t CodeCache::print_of(std::string_view block, bool is_compiled) const {
    const std::string_view header = ecap::slice(block, layout_.block_bytes);
    return mix(mix(layout_.block_length.in(block) << 8 | layout_.block_is_used.in(block),
                   layout_.blob_name.in(header)),
               is_compiled ? layout_.compile_id.in(header) : 0);
}

Blob* CodeCache::read(uint64_t address) {
    const uint64_t began_ns = memory_.now_ns();
    const std::optional<uint64_t> place = find_block(address);
    const std::string block =
        place ? read_bytes(memory_, *place, layout_.block_bytes + layout_.compiled_bytes) : "";
    if (!place || layout_.block_is_used.in(block) == 0) {
        return nullptr;
    }
    const std::string_view header = ecap::slice(block, layout_.block_bytes);
    const uint64_t start = *place + layout_.block_bytes;
    const uint64_t frame_words = layout_.frame_words.in(header);
    Blob blob{
        .last_seen_ns = began_ns,
        .frame_bytes =
            static_cast<uint32_t>(frame_words < kMostFrameWords ? frame_words * kWord : 0),
        .block = *place,
        .code = {layout_.code_address ? layout_.code_address.in(header)
                                      : start + layout_.code_offset.in(header),
                 start + layout_.blob_size.in(header)},
        .name = BlockReader(memory_).text(layout_.blob_name.in(header), kLongestName).value_or("")};
    const bool is_compiled = blob.name.ends_with("nmethod");
    if (is_compiled) {
        read_compiled(header, blob);
    }
    if (blob.name.empty() || !blob.code.contains(address) || (is_compiled && blob.method == 0)) {
        return nullptr;
    }
    blob.print = print_of(block, is_compiled);
    blob.first_seen_ns = memory_.now_ns();
    blob.last_used_ns = memory_.event_ns();

    for (auto old = present_.upper_bound(*place);
         old != present_.end() && old->second->block < blob.code.end; old = present_.erase(old)) {
        is_still_there(*old->second);
        old->second->is_gone = true;
    }
    names_.charge(kEntryBytes + sizeof(Blob));
    Blob* added = present_[blob.code.end] = &all_.emplace_back(blob);
    if (is_compiled) {
        newest_.push_front(added);
        newest_.resize(std::min(newest_.size(), kWatched));
    }
    return added;
}

void CodeCache::read_compiled(std::string_view header, Blob& blob) const {
    const Layout& at = layout_;
    const uint64_t start = blob.block + at.block_bytes;
    const auto place = [&](const Field& address, const Field& offset, uint64_t base) {
        return address ? address.in(header) : offset ? base + offset.in(header) : 0;
    };
    blob.method = at.compiled_method.in(header);
    blob.body = blob.code.start + std::max<int64_t>(at.frame_complete.signed_in(header), 0);
    blob.stubs = start + at.stubs_offset.in(header);
    blob.handlers = start + at.handlers_offset.signed_in(header);
    blob.deopt = place(at.deopt_address, at.deopt_offset, start);
    blob.handle_deopt = place(at.handle_deopt_address, at.handle_deopt_offset, start);
    blob.original_pc_offset = at.original_pc_offset.signed_in(header);

    // From 23 on, the tables lie apart from the code, and from 25 on the methods that they name.
    const uint64_t tables = at.immutable_data ? at.immutable_data.in(header) : start;
    blob.scopes = place(at.scopes_address, at.scopes_offset, tables);
    blob.points_table = {
        tables + at.points_offset.in(header),
        at.immutable_data ? blob.scopes : start + at.dependencies_offset.in(header)};
    const uint64_t data = at.immutable_data ? start + at.data_offset.in(header) : start;
    blob.metadata = at.mutable_data ? at.mutable_data.in(header) + at.relocation_size.in(header)
                                    : data + at.metadata_offset.in(header);
}

void CodeCache::forget() {
    all_ = std::deque<Blob>();
    present_.clear();
    newest_.clear();
}

}  // namespace erecord::jvm
