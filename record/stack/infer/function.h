#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "record/stack/infer/rows.h"
#include "record/stack/infer/trace.h"

namespace erecord::infer {

// The code that follows from taking an address for a function's entry.
class Function {
public:
    enum class Verdict : uint8_t {
        kRefuted,
        // It neither returns nor calls. It has no frame, and ends only in computed jumps.
        kPossible,
        // It is one if what it jumps to is.
        kIfTailCallIs,
        kProven,
    };

    // Of an adopted part's frame. None is needed for code that can be no other function's.
    enum class Proof : uint8_t { kNeeded, kNotNeeded };

    // The references must outlive it.
    Function(Code& code, Callees& callees, uint64_t entry);

    Verdict verdict() const { return verdict_; }
    std::vector<uint64_t> tail_calls() const;
    // Of the code that goes on from its entry without a gap.
    uint64_t end() const { return end_; }
    bool has_table_jump() const;
    bool returns() const { return findings_.returns || findings_.tail_calls; }
    bool has_telling_call() const { return findings_.has_telling_call; }
    bool holds(uint64_t address) const { return trace_->find(address) != nullptr; }

    // Whether it has a switch, and goes on soon after that address.
    bool may_have_case_at(uint64_t address) const;

    // Takes up code that nothing is seen to lead to: a case of a switch, or where an exception
    // lands. The proof of its frame is that it returns, or goes on into the function.
    bool adopt(uint64_t address, Proof proof);

    std::vector<Row> rows() const { return to_rows(*trace_, first_adopted_); }

private:
    enum class Fit : uint8_t { kNone, kUnproven, kIsTaken, kReturns, kJoins };

    Verdict trace_from_entry();
    void add_own_jumps();
    void fill_gaps();
    std::vector<FrameState> likely_states() const;
    Fit try_states(const std::vector<FrameState>& states, uint64_t address, Proof proof);
    uint64_t pass_run(uint64_t address);
    Trace::Findings add_orphan(uint64_t address, const FrameState& state);
    uint64_t pass_own_code(uint64_t address);

    Code& code_;
    Callees& callees_;
    const uint64_t entry_;
    std::set<uint64_t> dead_calls_;
    std::optional<Trace> trace_;
    size_t jumps_tried_ = 0;
    Trace::StateId first_adopted_ = 0;
    Trace::Findings findings_;
    Verdict verdict_ = Verdict::kRefuted;
    uint64_t end_ = 0;
};

}  // namespace erecord::infer
