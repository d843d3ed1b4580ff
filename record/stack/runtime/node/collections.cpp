#include "record/stack/runtime/node/collections.h"

#include <algorithm>
#include <string>

#include "format/base/byte_reader.h"
#include "record/system/clock.h"

namespace erecord::node {
namespace {

enum HeapState : uint32_t { kInFullCollection = 2, kTornDown = 4 };
constexpr uint8_t kCollectingActivity = 1;
constexpr size_t kMostSeen = 16;
// As far as the options of a build have been seen to move a field, and more.
constexpr int kMostShiftBytes = 1024;

// V8 counts milliseconds on the clock that events have too. 0 for what is no such time.
uint64_t time_at(std::string_view bytes, size_t offset) {
    constexpr double kCentury = 3e12;
    const auto milliseconds = ecap::ByteReader(bytes, offset).read<double>();
    return milliseconds >= 1 && milliseconds < kCentury
               ? static_cast<uint64_t>(milliseconds * kMillisecond)
               : 0;
}

// The nearest shift for which `fits` holds.
template <typename Fits>
std::optional<int> find_shift(Fits fits) {
    for (int distance = 0; distance <= kMostShiftBytes; distance += sizeof(uint64_t)) {
        for (const int shift : {distance, -distance}) {
            if (fits(shift)) {
                return shift;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

// The counts lie between two pointers that lead back, so their place is sure where both do.
std::optional<HeapFields> Collections::locate(TargetMemory& memory, uint64_t isolate,
                                              const HeapFields& fields) {
    const uint64_t start = isolate + fields.in_isolate - kMostShiftBytes;
    const std::string bytes = memory.read(start, fields.birth_time + 4UL * kMostShiftBytes);
    const auto word = [&](int offset) {
        return ecap::ByteReader(bytes, kMostShiftBytes + offset).u64();
    };
    const std::optional<int> shift = find_shift([&](int tried) {
        return word(tried + fields.isolate) == isolate &&
               memory.load<uint64_t>(word(tried + fields.tracer)) ==
                   start + kMostShiftBytes + tried;
    });
    const std::optional<int> birth_shift = find_shift([&](int tried) {
        return shift && time_at(bytes, kMostShiftBytes + *shift + fields.birth_time + tried) != 0;
    });
    if (!shift || !birth_shift) {
        return std::nullopt;
    }
    HeapFields found = fields;
    found.in_isolate += *shift;
    found.birth_time += *birth_shift;
    return found;
}

// Of any kind. That is noted well after the heap's state has changed, so 0 until the thread is
// done.
uint64_t Collections::end_of_last_collection() {
    if (memory_.load<uint8_t>(isolate_ + fields_.activity).value_or(kCollectingActivity) ==
        kCollectingActivity) {
        return 0;
    }
    return time_at(
        memory_.read(isolate_ + fields_.in_isolate + fields_.last_collection_time, sizeof(double)),
        0);
}

std::optional<Phase> Collections::look() {
    const uint64_t previous_ns = std::exchange(looked_ns_, memory_.now_ns());
    const size_t wanted = fields_.birth_time + sizeof(double);
    const std::string heap =
        is_replaced_ ? "" : memory_.read(isolate_ + fields_.in_isolate, wanted);
    const uint64_t born_ns = time_at(heap, fields_.birth_time);
    const uint32_t state = ecap::ByteReader(heap, fields_.state).u32();
    if (born_ns == 0 || state >= kTornDown ||
        ecap::ByteReader(heap, fields_.isolate).u64() != isolate_) {
        return std::nullopt;
    }
    is_replaced_ = born_ns_ != 0 && born_ns != born_ns_;
    if (is_replaced_) {
        return std::nullopt;
    }
    born_ns_ = born_ns;
    const Phase count = ecap::ByteReader(heap, fields_.full_collections).u32();
    const bool is_running = state == kInFullCollection;
    // A collection is counted a moment after it has begun.
    const Phase phase = is_running ? std::max(2 * count, (last_seen() | 1) + 1) - 1 : 2 * count;
    if (!seen_.empty() && phase == last_seen()) {
        seen_.back().until_ns = looked_ns_;
        return phase;
    }
    const uint64_t ended_ns = is_running || phase == 0 ? 0 : end_of_last_collection();
    const uint64_t now_ns = memory_.now_ns();
    const bool knows_start = ended_ns > previous_ns && ended_ns < now_ns;
    seen_.push_back({phase, phase == 0 ? 0 : knows_start ? ended_ns : now_ns, looked_ns_});
    if (seen_.size() > kMostSeen) {
        seen_.pop_front();
    }
    return phase;
}

std::optional<PhaseRange> Collections::at_event() {
    const uint64_t time_ns = memory_.event_ns();
    if (time_ns > looked_ns_) {
        look();
    }
    // In another time namespace, its birth may seem to be still to come.
    if (seen_.empty() || time_ns > seen_.back().until_ns ||
        (time_ns < born_ns_ && born_ns_ < looked_ns_)) {
        return std::nullopt;
    }
    const auto next = std::ranges::lower_bound(seen_, time_ns, {}, &Seen::until_ns);
    const Phase before = next == seen_.begin() ? 0 : next[-1].phase;
    return PhaseRange{next->from_ns <= time_ns ? next->phase : before, next->phase};
}

}  // namespace erecord::node
