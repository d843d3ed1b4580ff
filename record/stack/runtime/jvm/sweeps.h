#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "record/stack/runtime/jvm/code_heaps.h"
#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// Up to 19, code is freed by a sweeper, in the second sweep after it was on a stack at the soonest.
// The JVM publishes no count of sweeps. But each takes one off the hotness of every compiled method
// that is on no stack, so some that it comes to early serve as witnesses.
class Sweeps {
public:
    static bool has_sweeper(const Layout& layout) { return bool(layout.traversal_mark); }
    // False under -XX:-UseCodeCacheFlushing.
    static bool leave_traces(const Layout& layout, TargetMemory& memory);

    // The references must outlive it.
    Sweeps(const Layout& layout, TargetMemory& memory);

    // Unless that `is_needed`, it does not search for a first witness.
    void look(bool is_needed);
    // Code that was on a stack after this has outlasted the last look.
    uint64_t freed_until_ns() const { return noticed_ns_[1]; }
    // Whether a method of that hotness can have taken the place of code that ran at the event.
    bool may_have_made_way(int64_t hotness, bool has_collected) const;

private:
    static constexpr int64_t kManySweeps = 16;

    struct Witness {
        uint64_t block = 0;
        uint64_t compile_id = 0;
        int64_t hotness = 0;
        // Since the look before.
        int64_t drop = 0;
        bool is_old = false;
    };

    // Empty for a block that a sweep would not change.
    std::optional<Witness> witness_in(uint64_t address, std::string_view block) const;
    bool is_aged(std::string_view block) const;
    void find_witnesses();
    // Whether any of the first `old` has lasted. Empty where the process cannot be read.
    std::optional<bool> question_witnesses(size_t old);
    void notice(int64_t sweeps);

    const Layout& layout_;
    TargetMemory& memory_;
    std::vector<CodeHeap> heaps_;
    // That of a new method.
    int64_t first_hotness_;
    std::vector<Witness> witnesses_;
    uint64_t searched_ns_ = 0;
    // When the last sweeps were, latest first.
    std::array<uint64_t, kManySweeps> noticed_ns_{};
};

}  // namespace erecord::jvm
