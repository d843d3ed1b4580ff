#include "record/stack/runtime/jvm/code_heaps.h"

#include <algorithm>

#include "record/stack/runtime/block_reader.h"

namespace erecord::jvm {

// The map has a byte for each segment: how far back to go on, or 0 at the start of a block.
std::optional<uint64_t> CodeHeap::find_block(TargetMemory& memory, uint64_t address) const {
    constexpr uint64_t kUnused = 0xff;
    constexpr int kMostHops = 100'000;
    BlockReader reader(memory);
    uint64_t segment = (address - addresses.start) >> segment_bits;
    for (int hops = 0; hops < kMostHops; ++hops) {
        const uint64_t back = reader.number(map + segment, 1).value_or(kUnused);
        if (back == 0) {
            return addresses.start + (segment << segment_bits);
        }
        if (back == kUnused || back > segment) {
            break;
        }
        segment -= back;
    }
    return std::nullopt;
}

std::vector<CodeHeap> read_code_heaps(const Layout& layout, TargetMemory& memory) {
    constexpr uint64_t kMostHeaps = 8;
    constexpr unsigned kMostSegmentBits = 16;
    std::vector<uint64_t> addresses;
    if (layout.only_heap) {
        addresses.push_back(read_field(memory, layout.only_heap).value_or(0));
    } else {
        const uint64_t list = read_field(memory, layout.heaps).value_or(0);
        const uint64_t items = read_field(memory, layout.list_items, list).value_or(0);
        addresses.resize(
            std::min(read_field(memory, layout.list_length, list).value_or(0), kMostHeaps));
        memory.read(items, addresses.data(), addresses.size() * kWord);
    }
    std::vector<CodeHeap> heaps;
    for (const uint64_t address : addresses) {
        const auto member = [&](const Field& field, uint64_t offset = 0) {
            return read_field(memory, field, address + offset).value_or(0);
        };
        const CodeHeap heap{{member(layout.space_start, layout.heap_memory.offset),
                             member(layout.space_end, layout.heap_memory.offset)},
                            member(layout.space_start, layout.heap_map.offset),
                            static_cast<unsigned>(member(layout.heap_segment_bits))};
        if (heap.map != 0 && heap.segment_bits - 1 < kMostSegmentBits) {
            heaps.push_back(heap);
        }
    }
    return heaps;
}

}  // namespace erecord::jvm
