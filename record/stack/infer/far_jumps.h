#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "record/stack/infer/callees.h"
#include "record/stack/infer/code.h"

namespace erecord::infer {

// What ties a part that the compiler has moved away to its function.
class FarJumps {
public:
    static constexpr uint64_t kNearBytes = 1 << 10;

    // The references must outlive it.
    FarJumps(Code& code, Callees& callees) : code_(code), callees_(callees) {}

    // A few of the places to which the code at `start` goes on.
    std::vector<uint64_t> from(uint64_t start);
    // A few of the places that may jump to between those two, the nearest to the last first. Its
    // first call reads all of the code.
    std::vector<uint64_t> into(uint64_t first, uint64_t last);

    // Otherwise there is too much of it, and `into` finds nothing.
    bool can_read_all() const;

    size_t entries() const { return all_ ? all_->size() / 8 : 0; }

private:
    // From the start of the code.
    struct Jump {
        uint32_t to, from;
        auto operator<=>(const Jump&) const = default;
    };

    void read_all();

    Code& code_;
    Callees& callees_;
    std::optional<std::vector<Jump>> all_;
};

}  // namespace erecord::infer
