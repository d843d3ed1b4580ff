#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "record/stack/infer/callees.h"
#include "record/stack/infer/code.h"
#include "record/stack/infer/frame_state.h"

namespace erecord::infer {

// The state at each instruction that a function reaches. Code is added a part at a time, and a part
// that does not fit what is known is taken back. That is also how a call is found not to return.
class Trace {
public:
    using StateId = uint32_t;
    struct Step {
        StateId state = 0;
        // Higher for one that was added later.
        uint32_t order = 0;
        uint8_t length = 0;
        Effect::Flow flow = Effect::Flow::kNext;
        bool is_computed_jump = false;
        // For the first instructions after a call: how far back that is.
        uint8_t past_call = 0;
    };
    // Without a frame, which may be into another function.
    struct Jump {
        uint64_t from = 0;
        uint64_t to = 0;
    };
    // What a part has shown besides its steps.
    struct Findings {
        bool fits = true;
        // It leaves, with the stack as it was at the entry.
        bool returns = false;
        bool tail_calls = false;
        // Counts only for a part that began at the entry.
        bool has_telling_call = false;
        // It goes on into code that was known before it.
        bool joins = false;
        bool joins_in_frame = false;
        // It loses a register of the caller's there, or where it returns.
        bool loses = false;
        bool calls = false;
        bool traps = false;
        bool switches_stack = false;
        uint64_t lowest = UINT64_MAX;
        uint64_t highest = 0;

        void add(const Findings& more);
    };
    struct Mark {
        size_t changes, states, jumps, reached;
    };
    // Of a part.
    enum class Start : uint8_t { kEntry, kOther };

    // The references must outlive it. `dead_calls` are those known not to return.
    Trace(Code& code, Callees& callees, uint64_t entry, std::set<uint64_t>& dead_calls)
        : code_(code), callees_(callees), entry_(entry), dead_calls_(dead_calls) {}

    // Adds what follows from that state at that address, up to the first calls.
    Findings add_until_calls(uint64_t address, const FrameState& state);
    // Goes on past those calls, and all that they lead to.
    void add_past_calls(Findings& findings, Start start, int depth = 0);

    Mark mark() const { return {changes_.size(), states_.size(), jumps_.size(), reached_.size()}; }
    void take_back(const Mark& mark);
    // A call that was taken to return does not, so the trace must be made anew.
    bool is_spoiled() const { return is_spoiled_; }

    const Step* find(uint64_t address) const {
        const auto found = steps_.find(address);
        return found != steps_.end() ? &found->second : nullptr;
    }
    const tsl::robin_map<uint64_t, Step>& steps() const { return steps_; }
    const std::vector<FrameState>& states() const { return states_; }
    const FrameState& state(StateId id) const { return states_[id]; }
    const std::vector<Jump>& jumps() const { return jumps_; }
    // Its returns do not bear out the stack pointer then.
    bool restores_sp() const { return restores_sp_; }

private:
    struct Path {
        uint64_t address;
        StateId state;
        // The call that it has come straight from, or 0.
        uint64_t call = 0;
    };
    struct Change {
        uint64_t address;
        std::optional<StateId> before;
    };

    // Why what follows a call may not be where it returns to. A part that was moved away from its
    // function is followed by another function's, without any padding.
    enum class Doubt : uint8_t { kNone, kFar, kPadding };

    bool add_if_borne_out(const Path& path, Findings& findings, int depth);
    bool has_reached_older(const Mark& since) const;
    void spread(const Path& first, Findings& findings);
    bool follow(Path path, Findings& findings);
    enum class Arrival : uint8_t { kGoesOn, kKnown, kConflict };
    Arrival arrive_again(Path& path, Step& step, Findings& findings);
    void bar_run(uint64_t address, StateId state);
    bool leave(const Path& path, const Effect& effect, Findings& findings);
    StateId keep(const FrameState& state, StateId like);

    Code& code_;
    Callees& callees_;
    const uint64_t entry_;
    std::set<uint64_t>& dead_calls_;
    tsl::robin_map<uint64_t, Step> steps_;
    std::vector<FrameState> states_;
    std::vector<Change> changes_;
    std::vector<Jump> jumps_;
    std::vector<Path> paths_;
    // Those whose return is yet to be followed, the likeliest to return first.
    std::set<std::pair<Doubt, uint64_t>> calls_;
    std::vector<std::pair<Doubt, uint64_t>> new_calls_;
    // Where paths have come to steps that were there already.
    std::vector<uint64_t> reached_;
    // The order of the first step of the part that is being added.
    size_t first_new_ = 0;
    bool is_spoiled_ = false;
    bool restores_sp_ = false;
};

}  // namespace erecord::infer
