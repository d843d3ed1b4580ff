#pragma once

#include <cstdint>

#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// Tells whether a class may have been unloaded since an event. Only then can a method that was on
// the event's stack have made way for another.
class Unloading {
public:
    // The references must outlive it.
    Unloading(const Layout& layout, TargetMemory& memory) : layout_(layout), memory_(memory) {}

    // Reads the count as it is now.
    void look();
    // The count at some time after the event. It changes with each unloading.
    uint64_t count();
    // These two go by a look made now.
    bool may_have_happened();
    bool has_happened() { return counts_classes_ && may_have_happened(); }
    bool has_ever_changed() const { return changes_ != 0; }

private:
    void find_counter();
    uint64_t find_class_counter();

    const Layout& layout_;
    TargetMemory& memory_;
    Field counter_;
    // Otherwise the JVM keeps no statistics, and it counts collections of any kind.
    bool counts_classes_ = false;
    uint64_t count_ = 0;
    uint64_t looked_ns_ = 0;
    // The look that first saw `count_`.
    uint64_t changed_ns_ = 0;
    uint64_t changes_ = 0;
};

}  // namespace erecord::jvm
