#include "record/stack/runtime/jvm/unloading.h"

#include <algorithm>
#include <string>
#include <utility>

#include "record/system/clock.h"

namespace erecord::jvm {

// The counter that jstat shows. Classes of the shared archive, which it leaves out, keep their
// memory when they are unloaded.
uint64_t Unloading::find_class_counter() {
    constexpr uint64_t kMostBytes = 2 << 20;
    const uint64_t start = read_field(memory_, layout_.counters).value_or(0);
    const uint64_t used = read_field(memory_, layout_.counters_used, start).value_or(0);
    const std::string counters = read_bytes(memory_, start, std::min(used, kMostBytes));
    for (uint64_t at = layout_.counters_first.in(counters); at < counters.size();) {
        const std::string_view entry = std::string_view(counters).substr(at);
        if (ecap::ByteReader(entry, layout_.counter_name.in(entry)).c_string() ==
            "java.cls.unloadedClasses") {
            return start + at + layout_.counter_value.in(entry);
        }
        at += std::clamp<uint64_t>(layout_.counter_length.in(entry), 8, kMostBytes);
    }
    return 0;
}

void Unloading::find_counter() {
    if (const uint64_t address = find_class_counter()) {
        counter_ = {address, sizeof(uint64_t)};
        counts_classes_ = true;
    } else if (const uint64_t collector = read_field(memory_, layout_.collector).value_or(0)) {
        counter_ = {collector + layout_.collections.offset, layout_.collections.bytes};
    }
}

void Unloading::look() {
    if (!counter_) {
        find_counter();
    }
    looked_ns_ = memory_.now_ns();
    // A process that is gone is taken to have gone on as it did in its last seconds.
    const bool was_unloading = changes_ > 1 && looked_ns_ < changed_ns_ + 2 * kSecond;
    const uint64_t count = read_field(memory_, counter_).value_or(count_ + was_unloading);
    if (std::exchange(count_, count) != count) {
        changed_ns_ = memory_.now_ns();
        ++changes_;
    }
}

uint64_t Unloading::count() {
    if (looked_ns_ < memory_.event_ns()) {
        look();
    }
    return count_;
}

bool Unloading::may_have_happened() {
    look();
    return changed_ns_ > memory_.event_ns();
}

}  // namespace erecord::jvm
