#include "record/stack/infer/trace.h"

#include <algorithm>

namespace erecord::infer {
namespace {

using Flow = Effect::Flow;
using Way = Effect::Way;

// These bound its memory, at about 12 MiB. A part that would pass them does not fit.
constexpr size_t kMostSteps = 1 << 16;
constexpr size_t kMostStates = 1 << 14;
constexpr int kMostDepth = 64;
constexpr uint64_t kFunctionAlignment = 16;
constexpr uint64_t kFarBytes = 64 << 10;

bool sets_sp_from_bp(const Effect& effect, const Arch& arch) {
    return std::ranges::any_of(effect.moves(), [&](const Move& move) {
        return move.to == arch.sp && move.base == arch.bp;
    });
}

}  // namespace

void Trace::Findings::add(const Findings& more) {
    returns |= more.returns;
    tail_calls |= more.tail_calls;
    has_telling_call |= more.has_telling_call;
    joins |= more.joins;
    joins_in_frame |= more.joins_in_frame;
    highest = std::max(highest, more.highest);
    lowest = std::min(lowest, more.lowest);
    loses |= more.loses;
    calls |= more.calls;
    traps |= more.traps;
    switches_stack |= more.switches_stack;
}

Trace::Findings Trace::add_until_calls(uint64_t address, const FrameState& state) {
    Findings findings;
    first_new_ = changes_.size();
    states_.push_back(state);
    calls_.clear();
    spread({address, static_cast<StateId>(states_.size() - 1)}, findings);
    return findings;
}

void Trace::add_past_calls(Findings& findings, Start start, int depth) {
    while (!calls_.empty() && findings.fits && !is_spoiled_) {
        const auto [doubt, call] = calls_.extract(calls_.begin()).value();
        const Effect effect = code_.at(call);
        const StateId before = find(call)->state;
        FrameState after = states_[before];
        const Callees::Returns returns = callees_.returns(effect);
        const bool must_return = returns <= Callees::Returns::kYes && doubt == Doubt::kNone;
        if (dead_calls_.contains(call) || returns == Callees::Returns::kNever ||
            (after.has_no_frame() &&
             (returns != Callees::Returns::kAsLeaf || doubt != Doubt::kNone))) {
            continue;
        }
        after.return_from_call();
        if (!after.leads_to_caller()) {
            continue;
        }
        const Mark earlier = mark();
        const Path path{call + effect.length, keep(after, before), call};
        Findings more;
        bool is_kept = false;
        if (doubt != Doubt::kNone) {
            is_kept = depth < kMostDepth && add_if_borne_out(path, more, depth + 1);
        } else {
            spread(path, more);
            // A next function may need no padding, and have no frame to give it away.
            const bool is_silent =
                !more.calls && !more.returns && !more.tail_calls && !has_reached_older(earlier);
            is_kept = more.fits && !(is_silent && path.address % kFunctionAlignment == 0);
        }
        if (is_kept) {
            findings.add(more);
            continue;
        }
        take_back(earlier);
        const bool is_sure =
            start == Start::kEntry && (findings.returns || findings.has_telling_call);
        findings.fits = more.fits || is_sure || (start == Start::kOther && !must_return);
    }
}

// It must return, or come to older code, or be a loop.
bool Trace::add_if_borne_out(const Path& path, Findings& findings, int depth) {
    auto other_calls = std::exchange(calls_, {});
    const Mark earlier = mark();
    spread(path, findings);
    add_past_calls(findings, Start::kOther, depth);
    calls_ = std::move(other_calls);
    const uint64_t landing = code_.skip_padding(path.address);
    return findings.fits &&
           (((findings.returns || findings.tail_calls) && !findings.loses) ||
            has_reached_older(earlier) ||
            std::ranges::count(std::span(reached_).subspan(earlier.reached), landing) != 0);
}

bool Trace::has_reached_older(const Mark& since) const {
    return std::ranges::any_of(std::span(reached_).subspan(since.reached), [&](uint64_t address) {
        return find(address)->order < since.changes;
    });
}

void Trace::take_back(const Mark& mark) {
    for (; changes_.size() > mark.changes; changes_.pop_back()) {
        if (const auto& [address, before] = changes_.back(); before) {
            steps_[address].state = *before;
        } else {
            steps_.erase(address);
        }
    }
    states_.erase(states_.begin() + static_cast<ptrdiff_t>(mark.states), states_.end());
    jumps_.resize(mark.jumps);
    reached_.resize(mark.reached);
}

Trace::StateId Trace::keep(const FrameState& state, StateId like) {
    if (state == states_[like]) {
        return like;
    }
    states_.push_back(state);
    return states_.size() - 1;
}

void Trace::spread(const Path& first, Findings& findings) {
    new_calls_.clear();
    for (paths_ = {first}; !paths_.empty() && findings.fits;) {
        const Path path = paths_.back();
        paths_.pop_back();
        findings.fits = follow(path, findings);
    }
    if (findings.fits) {
        calls_.insert(new_calls_.begin(), new_calls_.end());
    }
}

Trace::Arrival Trace::arrive_again(Path& path, Step& step, Findings& findings) {
    const FrameState& known = states_[step.state];
    reached_.push_back(path.address);
    findings.joins |= step.order < first_new_;
    findings.joins_in_frame |= step.order < first_new_ && !known.has_no_frame();
    if (step.state == path.state) {
        return Arrival::kKnown;
    }
    const std::optional<FrameState> both = known.meet(states_[path.state]);
    if (!both) {
        // A jump is surer than a return.
        if (step.past_call != 0 && path.call == 0) {
            is_spoiled_ |= dead_calls_.insert(path.address - step.past_call).second;
        }
        return Arrival::kConflict;
    }
    if (*both == known) {
        return Arrival::kKnown;
    }
    findings.loses |=
        both->count_lost() > known.count_lost() || both->slots().size() < known.slots().size();
    changes_.push_back({path.address, step.state});
    step.state = path.state = keep(*both, path.state);
    return Arrival::kGoesOn;
}

// False where the code does not fit.
bool Trace::follow(Path path, Findings& findings) {
    while (steps_.size() <= kMostSteps && states_.size() <= kMostStates) {
        const auto [place, is_new] = steps_.try_emplace(path.address);
        Step& step = place.value();
        if (is_new) {
            step.order = changes_.size();
            changes_.push_back({path.address});
            step.state = path.state;
            step.past_call = path.call != 0 && path.address - path.call <= UINT8_MAX
                                 ? path.address - path.call
                                 : 0;
            findings.lowest = std::min(findings.lowest, path.address);
            findings.highest = std::max(findings.highest, path.address);
        } else if (const Arrival arrival = arrive_again(path, step, findings);
                   arrival != Arrival::kGoesOn) {
            return arrival == Arrival::kKnown;
        }
        const Effect effect = code_.at(path.address);
        step.length = effect.length;
        step.flow = effect.flow;
        step.is_computed_jump = effect.flow == Flow::kJump && effect.way == Way::kComputed;
        if (states_[path.state].is_changed_by(effect)) {
            FrameState state = states_[path.state];
            if (!state.run(effect)) {
                return false;
            }
            // That is in order only for code that goes to another stack.
            if (!state.leads_to_caller()) {
                findings.switches_stack = true;
                bar_run(path.address + effect.length, keep(state, path.state));
                return state.sp() != states_[path.state].sp() && state.sp().base != Value::kCfa;
            }
            restores_sp_ |= state.sp().base != Value::kCfa || sets_sp_from_bp(effect, code_.arch);
            path.state = keep(state, path.state);
        }
        if (effect.flow > Flow::kBranch) {
            return leave(path, effect, findings);
        }
        if (effect.flow == Flow::kBranch && code_.text.contains(effect.target)) {
            paths_.push_back({effect.target, path.state});
        }
        path.address += effect.length;
        path.call = effect.flow == Flow::kPadding ? path.call : 0;
    }
    return false;
}

// What runs straight on from there has no rule, and must not be adopted either.
void Trace::bar_run(uint64_t address, StateId state) {
    for (bool goes_on = true; goes_on && !find(address);) {
        const Effect effect = code_.at(address);
        steps_[address] = {state, static_cast<uint32_t>(changes_.size()), effect.length};
        changes_.push_back({address});
        address += effect.length;
        goes_on = effect.flow <= Flow::kBranch && steps_.size() <= kMostSteps;
    }
}

// At an instruction that does not simply go on to the next.
bool Trace::leave(const Path& path, const Effect& effect, Findings& findings) {
    const FrameState& state = states_[path.state];
    const bool has_no_frame = state.has_no_frame();
    if (state.has_popped_return_address()) {
        return false;
    }
    switch (effect.flow) {
        case Flow::kCall: {
            const FrameState::CallFit fit = state.fit_of_call();
            findings.calls = true;
            findings.has_telling_call |= fit == FrameState::CallFit::kTelling;
            const bool is_before_padding =
                code_.at(path.address + effect.length).flow == Flow::kPadding;
            new_calls_.emplace_back(is_before_padding                   ? Doubt::kPadding
                                    : path.address - entry_ > kFarBytes ? Doubt::kFar
                                                                        : Doubt::kNone,
                                    path.address);
            return fit != FrameState::CallFit::kImpossible;
        }
        case Flow::kJump:
            findings.loses |= has_no_frame && !state.is_as_at_entry();
            if (effect.way == Way::kComputed) {
                findings.tail_calls |= has_no_frame;
                return true;
            }
            if (effect.way == Way::kSlot) {
                findings.returns |= has_no_frame;
                return has_no_frame;
            }
            // Nothing is known of what lies there.
            if (!code_.text.contains(effect.target)) {
                findings.traps = true;
                return true;
            }
            if (has_no_frame && !find(effect.target)) {
                findings.tail_calls = true;
                jumps_.push_back({path.address, effect.target});
            } else {
                paths_.push_back({effect.target, path.state});
            }
            return true;
        case Flow::kReturn:
        case Flow::kClone:
            findings.returns |= has_no_frame;
            findings.loses |= !state.is_as_at_entry();
            return has_no_frame || effect.flow == Flow::kClone;
        case Flow::kTrap:
            findings.traps = true;
            return true;
        default:
            return false;
    }
}

}  // namespace erecord::infer
