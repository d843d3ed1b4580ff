#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "record/stack/runtime/node/node_versions.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::node {

// Only a full collection frees or moves what names code. So time falls into phases: even ones
// between collections, and odd ones while a collection runs. They never go back.
using Phase = uint64_t;

inline bool is_between_collections(Phase phase) {
    return phase % 2 == 0;
}

// The phases that a moment may have been in.
struct PhaseRange {
    Phase first = 0;
    Phase last = 0;

    bool is(Phase phase) const { return first == phase && last == phase; }
};

// Follows the full collections of one isolate.
class Collections {
public:
    // Empty where the isolate is not laid out as `fields` say, give or take a shift.
    static std::optional<HeapFields> locate(TargetMemory& memory, uint64_t isolate,
                                            const HeapFields& fields);

    Collections(TargetMemory& memory, uint64_t isolate, const HeapFields& fields)
        : memory_(memory), isolate_(isolate), fields_(fields) {}

    // Empty where the isolate has ended, or is younger than the event.
    std::optional<PhaseRange> at_event();
    // Empty where it has ended.
    std::optional<Phase> look();
    Phase last_seen() const { return seen_.empty() ? 0 : seen_.back().phase; }
    // Another isolate has taken its address.
    bool is_replaced() const { return is_replaced_; }

private:
    // It held all that time.
    struct Seen {
        Phase phase;
        uint64_t from_ns;
        uint64_t until_ns;
    };

    uint64_t end_of_last_collection();

    TargetMemory& memory_;
    uint64_t isolate_;
    HeapFields fields_;
    std::deque<Seen> seen_;
    uint64_t born_ns_ = 0;
    uint64_t looked_ns_ = 0;
    bool is_replaced_ = false;
};

}  // namespace erecord::node
