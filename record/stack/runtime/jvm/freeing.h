#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/jvm/sweeps.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// Tells whether the JVM may have freed something since it was on a stack. Only then can it have
// made way for something else.
class Freeing {
public:
    enum class Of : uint8_t { kClasses, kCode };

    // The references must outlive it.
    Freeing(Of what, const Layout& layout, TargetMemory& memory)
        : what_(what), layout_(layout), memory_(memory) {}

    // Reads the count as it is now, if it can. Unless that `is_needed`, it only keeps up.
    bool look(bool is_needed = true);
    // The count at some time after the event. It changes before any class is freed.
    uint64_t count() {
        if (looked_ns_ < memory_.event_ns()) {
            look(false);
        }
        return changes_;
    }
    // Between the event and now.
    bool may_have_happened();
    // The same, for code of that hotness to take its place.
    bool may_have_made_way(int64_t hotness);
    // Between then and the event. For a process that is gone, that goes by its past.
    bool may_have_happened_since(uint64_t time_ns);
    bool has_ever_changed() const { return changes_ != 0; }

private:
    void choose_signs();
    void find_counters();
    std::optional<uint64_t> read_sum();
    bool was_calm_until_event() const;

    const Of what_;
    const Layout& layout_;
    TargetMemory& memory_;
    std::span<const std::string_view> names_;
    // Where the JVM's counters lie, and their bytes.
    uint64_t statistics_ = 0;
    uint64_t used_ = 0;
    std::vector<Field> counters_;
    std::optional<Sweeps> sweeps_;
    uint64_t sum_ = 0;
    uint64_t looked_ns_ = 0;
    // The first and last looks that could read the process.
    uint64_t first_read_ns_ = 0;
    uint64_t read_ns_ = 0;
    // The looks that saw the last change in the counters, and of any kind.
    uint64_t counted_ns_ = 0;
    uint64_t changed_ns_ = 0;
    uint64_t changes_ = 0;
};

}  // namespace erecord::jvm
