#include "record/stack/runtime/dotnet/code_ranges.h"

#include <set>
#include <string>

#include "record/stack/runtime/dotnet/reads.h"

namespace erecord::dotnet {
namespace {

// The map is a radix tree. Each leaf is a list of the fragments of ranges that lie in its 128 KiB.
constexpr unsigned kLevels = 5;
constexpr unsigned kBitsPerLevel = 8;
constexpr unsigned kLeafBits = 17;
constexpr size_t kNodeSlots = 1 << kBitsPerLevel;
constexpr uint64_t kCollectibleTag = 1;
constexpr size_t kMostFragmentsPerLeaf = 64;
// Enough for 2 GiB of code.
constexpr size_t kMostListingReads = 20'000;
constexpr size_t kRecordBytes = 64;

enum RangeFlag : uint32_t { kCollectible = 1, kCodeHeap = 2, kStubs = 4 };

struct Fragment {
    uint64_t next, start, end, range;
};

Fragment read_fragment(const Target& target, uint64_t tagged) {
    const Layout& layout = target.layout;
    const std::string bytes = target.memory.read(tagged & ~kCollectibleTag, kRecordBytes);
    return {
        field<uint64_t>(bytes, layout.fragment_next), field<uint64_t>(bytes, layout.fragment_start),
        field<uint64_t>(bytes, layout.fragment_end), field<uint64_t>(bytes, layout.fragment_range)};
}

std::optional<CodeRange> read_range(const Target& target, const Fragment& fragment) {
    const Layout& layout = target.layout;
    const std::string bytes = target.memory.read(fragment.range, kRecordBytes);
    const auto flags = field<uint32_t>(bytes, layout.range_flags);
    const CodeRange range{
        .start = field<uint64_t>(bytes, layout.range_start),
        .end = field<uint64_t>(bytes, layout.range_end),
        .is_collectible = (flags & kCollectible) != 0,
        .heap = flags & kCodeHeap ? field<uint64_t>(bytes, layout.range_heap) : 0,
        .module = flags & kCodeHeap ? 0 : field<uint64_t>(bytes, layout.range_module)};
    // Both may have been freed while they were read.
    const bool is_sound = range.start == fragment.start && range.end == fragment.end &&
                          flags <= (kCollectible | kStubs) &&
                          (range.heap != 0 || range.module != 0) != ((flags & kStubs) != 0);
    return is_sound ? std::optional(range) : std::nullopt;
}

class Listing {
public:
    explicit Listing(const Target& target)
        : target_(target), last_read_(target.memory.reads() + kMostListingReads) {}

    void add_node(uint64_t node, unsigned level) {
        const std::string slots = target_.memory.read(node, kNodeSlots * sizeof(uint64_t));
        for (ecap::ByteReader reader(slots); !reader.at_end() && may_read();) {
            const uint64_t slot = reader.u64();
            if (level == 1) {
                add_leaf(slot);
            } else if (slot != 0) {
                add_node(slot & ~kCollectibleTag, level - 1);
            }
        }
    }

    std::vector<CodeRange> ranges;

private:
    bool may_read() const { return target_.memory.reads() < last_read_; }

    void add_leaf(uint64_t next) {
        while (next != 0 && may_read()) {
            const Fragment fragment = read_fragment(target_, next);
            if (next & kCollectibleTag && seen_.insert(fragment.range).second) {
                if (const std::optional<CodeRange> range = read_range(target_, fragment)) {
                    ranges.push_back(*range);
                }
            }
            next = fragment.next;
        }
    }

    const Target& target_;
    const uint64_t last_read_;
    std::set<uint64_t> seen_;
};

}  // namespace

uint64_t find_range_map(const Target& target) {
    // It is in the same library. While that is being mapped, the table's place shows other bytes.
    constexpr uint64_t kLargestLibrary = 256 << 20;
    const uint64_t map = pointer_in(target.memory, target.globals_address, 0);
    return map - (target.globals_address - kLargestLibrary) < 2 * kLargestLibrary ? map : 0;
}

std::optional<CodeRange> find_range(const Target& target, uint64_t map, uint64_t address) {
    uint64_t next = map;
    for (unsigned level = kLevels; level-- > 0;) {
        const uint64_t slot = (address >> (kLeafBits + level * kBitsPerLevel)) % kNodeSlots;
        next = pointer_in(target.memory, next & ~kCollectibleTag, slot * sizeof(uint64_t));
    }
    for (size_t count = 0; next != 0 && count < kMostFragmentsPerLeaf; ++count) {
        const Fragment fragment = read_fragment(target, next);
        if (address >= fragment.start && address < fragment.end) {
            return read_range(target, fragment);
        }
        next = fragment.next;
    }
    return std::nullopt;
}

std::vector<CodeRange> list_collectible_ranges(const Target& target, uint64_t map) {
    Listing listing(target);
    listing.add_node(map, kLevels);
    return std::move(listing.ranges);
}

}  // namespace erecord::dotnet
