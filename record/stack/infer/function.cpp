#include "record/stack/infer/function.h"

#include <algorithm>

namespace erecord::infer {
namespace {

using Flow = Effect::Flow;

constexpr uint64_t kNearBytes = 4096;
constexpr size_t kMostLikelyStates = 16;
constexpr size_t kMostWaiting = 256;
// Looking at so many costs about as much as analysing one instruction.
constexpr size_t kStepsPerInstruction = 8;

}  // namespace

Function::Function(Code& code, Callees& callees, uint64_t entry)
    : code_(code), callees_(callees), entry_(entry) {
    do {
        trace_.emplace(code_, callees_, entry_, dead_calls_);
        verdict_ = trace_from_entry();
    } while (trace_->is_spoiled() && !code_.is_spent());
}

Function::Verdict Function::trace_from_entry() {
    jumps_tried_ = 0;
    findings_ = trace_->add_until_calls(entry_, FrameState(code_.arch));
    trace_->add_past_calls(findings_, Trace::Start::kEntry);
    if (!findings_.fits) {
        return Verdict::kRefuted;
    }
    add_own_jumps();
    first_adopted_ = trace_->mark().states;
    fill_gaps();
    if (findings_.has_telling_call ||
        (findings_.returns && !(findings_.calls && findings_.loses))) {
        return Verdict::kProven;
    }
    // What is left neither returns nor needs a frame for a call.
    bool has_saved = false;
    for (const auto& [address, step] : trace_->steps()) {
        const FrameState& state = trace_->state(step.state);
        if (state.count_lost() != 0) {
            return Verdict::kRefuted;
        }
        has_saved |= !state.has_no_frame();
    }
    if (findings_.loses || findings_.switches_stack) {
        return Verdict::kRefuted;
    }
    if (!tail_calls().empty()) {
        return Verdict::kIfTailCallIs;
    }
    if (findings_.calls || (findings_.traps && !has_saved)) {
        return Verdict::kRefuted;
    }
    return !has_saved             ? Verdict::kPossible
           : findings_.tail_calls ? Verdict::kProven
                                  : Verdict::kRefuted;
}

// A jump without a frame stays in the function if the code there comes back, as in a loop.
void Function::add_own_jumps() {
    for (; jumps_tried_ < trace_->jumps().size(); ++jumps_tried_) {
        const auto [from, to] = trace_->jumps()[jumps_tried_];
        if (!trace_->find(to) && (to < entry_ || to > from + kNearBytes)) {
            continue;
        }
        const Trace::Mark start = trace_->mark();
        const FrameState state = trace_->state(trace_->find(from)->state);
        Trace::Findings more = trace_->add_until_calls(to, state);
        if (more.fits && (more.joins || (more.lowest < to && more.lowest > entry_))) {
            trace_->add_past_calls(more, Trace::Start::kOther);
            findings_.add(more);
        } else {
            trace_->take_back(start);
        }
    }
}

std::vector<uint64_t> Function::tail_calls() const {
    std::vector<uint64_t> targets;
    for (const Trace::Jump& jump : trace_->jumps()) {
        if (!trace_->find(jump.to)) {
            targets.push_back(jump.to);
        }
    }
    return targets;
}

bool Function::has_table_jump() const {
    return std::ranges::any_of(trace_->steps(), [&](const auto& step) {
        return step.second.is_computed_jump && !trace_->state(step.second.state).has_no_frame();
    });
}

// Those of its computed jumps and then those of its calls, one for each way to lay out the frame.
std::vector<FrameState> Function::likely_states() const {
    code_.charge(trace_->steps().size() / kStepsPerInstruction);
    std::set<std::pair<bool, Trace::StateId>> ids;
    for (const auto& [address, step] : trace_->steps()) {
        if (step.is_computed_jump || step.flow == Flow::kCall) {
            ids.emplace(step.flow == Flow::kCall, step.state);
        }
    }
    std::vector<FrameState> states;
    for (const auto& [is_call, id] : ids) {
        FrameState state = trace_->state(id);
        if (is_call || !state.has_no_frame()) {
            state.return_from_call();
        }
        const auto same = std::ranges::find_if(
            states, [&](const FrameState& other) { return other.has_layout_of(state); });
        if (same != states.end()) {
            *same = same->meet(state).value_or(*same);
        } else if (states.size() < kMostLikelyStates && state.leads_to_caller()) {
            states.push_back(state);
        }
    }
    return states;
}

uint64_t Function::pass_own_code(uint64_t address) {
    while (true) {
        for (const Trace::Step* step = nullptr; (step = trace_->find(address));) {
            end_ = address += step->length;
        }
        address = code_.skip_filling(address);
        if (!trace_->find(address)) {
            return address;
        }
    }
}

bool Function::may_have_case_at(uint64_t address) const {
    for (const uint64_t end = address + kNearBytes; address < end; ++address) {
        if (holds(address)) {
            return has_table_jump();
        }
    }
    return false;
}

// What fits but is not borne out must wait until the function is seen to go on after it.
void Function::fill_gaps() {
    std::vector<uint64_t> waiting;
    std::vector<FrameState> states = likely_states();
    for (uint64_t gap = pass_own_code(entry_);
         !trace_->is_spoiled() && !code_.is_spent() && waiting.size() < kMostWaiting;) {
        Fit fit = holds(gap) ? Fit::kJoins : try_states(states, gap, Proof::kNeeded);
        if (fit == Fit::kNone) {
            std::vector<FrameState> fresh = likely_states();
            if (std::exchange(states, fresh) == fresh) {
                return;
            }
        } else if (fit == Fit::kUnproven) {
            waiting.push_back(gap);
            gap = pass_run(gap);
        } else if (fit == Fit::kReturns && !waiting.empty()) {
            gap = pass_run(gap);
        } else {
            for (const uint64_t start : std::exchange(waiting, {})) {
                if (!holds(start)) {
                    try_states(states, start, Proof::kNotNeeded);
                }
            }
            gap = pass_own_code(gap);
        }
    }
}

uint64_t Function::pass_run(uint64_t address) {
    while (true) {
        const Effect effect = code_.at(address);
        address += effect.length;
        if (effect.flow > Flow::kBranch) {
            return code_.skip_filling(address);
        }
    }
}

bool Function::adopt(uint64_t address, Proof proof) {
    return try_states(likely_states(), address, proof) > Fit::kUnproven && !trace_->is_spoiled();
}

Function::Fit Function::try_states(const std::vector<FrameState>& states, uint64_t address,
                                   Proof proof) {
    // What holds in all the states that fit. Deeper ones only have arguments pushed.
    std::optional<FrameState> common;
    for (const FrameState& state : states) {
        const Trace::Mark start = trace_->mark();
        const Trace::Findings more = add_orphan(address, state);
        const bool has_frame = !state.has_no_frame();
        const bool joins = has_frame ? more.joins_in_frame : more.joins;
        // One that goes far to return may be a part of another function with a frame like this one.
        const bool returns = has_frame && (more.returns || more.tail_calls || more.joins) &&
                             more.highest - more.lowest < kNearBytes;
        if (more.fits && !more.loses && (joins || returns)) {
            findings_.returns |= more.returns;
            add_own_jumps();
            return joins ? Fit::kJoins : Fit::kReturns;
        }
        trace_->take_back(start);
        if (more.fits && has_frame && !more.switches_stack) {
            const std::optional<FrameState> both = common ? common->meet(state) : state;
            common = both ? both : state.sp().offset > common->sp().offset ? state : common;
        }
    }
    if (!common || proof == Proof::kNeeded) {
        return common ? Fit::kUnproven : Fit::kNone;
    }
    const Trace::Mark start = trace_->mark();
    const Trace::Findings more = add_orphan(address, *common);
    more.fits ? add_own_jumps() : trace_->take_back(start);
    return more.fits ? Fit::kIsTaken : Fit::kNone;
}

Trace::Findings Function::add_orphan(uint64_t address, const FrameState& state) {
    Trace::Findings findings = trace_->add_until_calls(address, state);
    // Without a frame, any function would fit.
    if (!state.has_no_frame() || findings.joins) {
        trace_->add_past_calls(findings, Trace::Start::kOther);
    }
    return findings;
}

}  // namespace erecord::infer
