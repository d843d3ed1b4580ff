#include "record/stack/runtime/jvm/code_cache.h"

#include <algorithm>

#include "format/base/mix.h"
#include "record/stack/runtime/block_reader.h"

namespace erecord::jvm {
namespace {

constexpr uint64_t kMostFrameWords = 1 << 20;
constexpr size_t kLongestName = 128;
constexpr size_t kEntryBytes = 64;

}  // namespace

bool CodeCache::find_heaps() {
    heaps_ = read_code_heaps(layout_, memory_);
    return has_heaps();
}

const CodeHeap* CodeCache::heap_of(uint64_t address) const {
    const auto heap = std::ranges::find_if(
        heaps_, [=](const CodeHeap& other) { return other.addresses.contains(address); });
    return heap != heaps_.end() ? &*heap : nullptr;
}

CodeCache::Found CodeCache::find(uint64_t address) {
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
        const bool is_readable = !names_.is_full() && memory_.load<char>(address);
        return {.doubt = is_readable ? Doubt::kReplaced : Doubt::kUnreadable};
    }
    // Nothing in a blob tells since when it has been there. Stubs may have a heap of their own.
    if ((blob->method != 0 || heaps_.size() == 1) && freeing_.may_have_made_way(blob->hotness)) {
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
        return !memory_.is_cut_off() && !freeing_.may_have_happened_since(blob.last_used_ns);
    }
    if (print_of(block, blob.method != 0) == blob.print) {
        blob.last_seen_ns = now_ns;
        return true;
    }
    blob.is_gone = true;
    return false;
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
    const CodeHeap* heap = heap_of(address);
    const std::optional<uint64_t> place = heap ? heap->find_block(memory_, address) : std::nullopt;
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

    for (auto old = present_.upper_bound(*place);
         old != present_.end() && old->second->block < blob.code.end; old = present_.erase(old)) {
        old->second->is_gone = true;
    }
    names_.charge(kEntryBytes + sizeof(Blob));
    return present_[blob.code.end] = &all_.emplace_back(blob);
}

void CodeCache::read_compiled(std::string_view header, Blob& blob) const {
    const Layout& at = layout_;
    const uint64_t start = blob.block + at.block_bytes;
    const auto place = [&](const Field& address, const Field& offset, uint64_t base) {
        return address ? address.in(header) : offset ? base + offset.in(header) : 0;
    };
    blob.method = at.compiled_method.in(header);
    blob.hotness = at.hotness ? at.hotness.signed_in(header) : blob.hotness;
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
}

}  // namespace erecord::jvm
