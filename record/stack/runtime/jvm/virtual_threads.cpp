#include "record/stack/runtime/jvm/virtual_threads.h"

#include <algorithm>
#include <cstdlib>

#include "record/stack/runtime/jvm/known_classes.h"

namespace erecord::jvm {
namespace {

uint32_t int_at(std::string_view object, uint64_t offset) {
    return ecap::ByteReader(object, offset).u32();
}

}  // namespace

void VirtualThreads::begin(uint32_t thread_entry) {
    KnownClass continuation = read_known_class(layout_, memory_, "jdk/internal/vm/Continuation");
    KnownClass chunk = read_known_class(layout_, memory_, "jdk/internal/vm/StackChunk");
    const uint64_t offsets[] = {continuation.offsets["tail"], chunk.offsets["parent"],
                                chunk.offsets["size"], chunk.offsets["sp"], chunk.bytes};
    bottom_ = {chunk.offsets["bottom"], sizeof(int32_t)};
    arguments_ = {chunk.offsets["argsize"], sizeof(int32_t)};
    if (std::ranges::any_of(offsets, [](uint64_t offset) { return offset - 1 >= UINT8_MAX; }) ||
        bottom_.offset + arguments_.offset == 0 || thread_entry - 1 >= UINT16_MAX ||
        layout_.thread_stack_size.offset != layout_.thread_stack_end.offset + kWord) {
        return;
    }
    // These two references lie side by side.
    const bool is_narrow = std::abs(static_cast<int64_t>(continuation.offsets["child"] -
                                                         continuation.offsets["parent"])) == 4;
    const uint64_t colours = read_field(memory_, layout_.colours).value_or(0);
    const bool is_coloured =
        memory_.load<uint64_t>(read_field(memory_, layout_.good_colour, colours).value_or(0))
            .value_or(0) != 0;
    for_kernel_ = {.heap_base = read_field(memory_, layout_.heap_base).value_or(0),
                   .thread_stack_end = static_cast<__u16>(layout_.thread_stack_end.offset),
                   .thread_entry = static_cast<__u16>(thread_entry),
                   .tail = static_cast<__u8>(offsets[0]),
                   .chunk_parent = static_cast<__u8>(offsets[1]),
                   .chunk_size = static_cast<__u8>(offsets[2]),
                   .chunk_sp = static_cast<__u8>(offsets[3]),
                   .chunk_head_bytes = static_cast<__u8>(offsets[4]),
                   .reference_kind = static_cast<__u8>(is_narrow     ? REFERENCE_NARROW
                                                       : is_coloured ? REFERENCE_COLOURED
                                                                     : REFERENCE_WIDE),
                   .reference_shift = static_cast<__u8>(
                       read_field(memory_, layout_.reference_shift).value_or(0) % 32)};
    has_news_ = true;
}

void VirtualThreads::enter_heap(uint64_t sp) {
    // The arguments of the last frame lie in between.
    constexpr uint64_t kMostArgumentBytes = 1 << 20;
    chunks_.clear();
    next_ = 0;
    is_whole_ = false;
    const std::vector<TargetMemory::Piece> pieces = memory_.pieces();
    if (!for_kernel_ || pieces.empty() || pieces[0].bytes.size() != ENTRY_BYTES ||
        pieces[0].address - sp > kMostArgumentBytes) {
        return;
    }
    const jvm_layout& at = *for_kernel_;
    for (auto piece = pieces.begin() + 1; piece != pieces.end();) {
        const std::string_view head = piece->bytes;
        const uint64_t stack = (piece++)->address + head.size();
        const uint64_t size = int_at(head, at.chunk_size);
        Chunk chunk{.sp = stack + int_at(head, at.chunk_sp) * kWord,
                    .bottom = stack + kWord * (bottom_.offset ? bottom_.in(head)
                                                              : size - arguments_.in(head))};
        chunk.address = chunk.sp - WORDS_BELOW_CHUNK_SP * kWord;
        const uint64_t bytes = stack + size * kWord - chunk.address;
        for (; piece != pieces.end() && chunk.bytes.size() < bytes; ++piece) {
            chunk.bytes += piece->bytes;
        }
        is_whole_ = chunk.bytes.size() == bytes &&
                    address_of_reference(
                        &at, ecap::ByteReader(head, at.chunk_parent)
                                 .sized(at.reference_kind == REFERENCE_NARROW ? 4 : 8)) == 0;
        if (chunk.sp < chunk.bottom) {
            chunks_.push_back(std::move(chunk));
        }
    }
    // The thread would not return to the heap if it had nothing there.
    is_whole_ &= !chunks_.empty();
}

const Chunk* VirtualThreads::next_chunk() {
    return next_ < chunks_.size() ? &chunks_[next_++] : nullptr;
}

}  // namespace erecord::jvm
