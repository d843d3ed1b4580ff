#include "record/stack/infer/callees.h"

#include <tsl/robin_set.h>

#include <utility>
#include <vector>

#include "record/stack/infer/frame_state.h"

namespace erecord::infer {
namespace {

using Flow = Effect::Flow;
using Way = Effect::Way;

constexpr size_t kMostInstructions = 4096;
constexpr int kMostDepth = 3;

}  // namespace

uint64_t Callees::resolve(const Effect& call) {
    if (call.way != Way::kDirect) {
        return call.way == Way::kSlot ? imports_.find(call.target) : Imports::kUnknown;
    }
    const std::optional<uint64_t> slot = imports_.slot_of_stub(code_.text, call.target);
    return slot ? imports_.find(*slot) : call.target;
}

Callees::Returns Callees::returns(const Effect& call, int depth) {
    const uint64_t entry = resolve(call);
    if (entry == Imports::kUnknown || entry == Imports::kNeverReturns) {
        return entry == Imports::kUnknown ? Returns::kPerhaps : Returns::kNever;
    }
    if (const auto known = known_.find(entry); known != known_.end()) {
        return known->second;
    }
    Returns found = search_for_return(entry, std::nullopt);
    if (found == Returns::kPerhaps && depth < kMostDepth) {
        found = search_for_return(entry, depth + 1);
    }
    return code_.is_spent() ? found : known_[entry] = found;
}

// Its own callees are searched only with a `depth`. That is seldom needed, as what lies past one
// that never returns hardly ever restores this frame.
Callees::Returns Callees::search_for_return(uint64_t entry, std::optional<int> depth) {
    Returns found = Returns::kNever;
    bool has_called = false;
    tsl::robin_set<uint64_t> seen;
    std::vector<std::pair<uint64_t, FrameState>> paths{{entry, FrameState(code_.arch)}};
    while (!paths.empty()) {
        auto [address, state] = paths.back();
        paths.pop_back();
        for (bool goes_on = true; goes_on && seen.insert(address).second;) {
            const Effect effect = code_.at(address);
            const bool is_first = address == entry;
            if (seen.size() > kMostInstructions || (is_first && effect.flow == Flow::kInvalid)) {
                return Returns::kPerhaps;
            }
            goes_on =
                !state.is_changed_by(effect) || (state.run(effect) && state.leads_to_caller());
            address += effect.length;
            if (effect.flow == Flow::kBranch && goes_on) {
                paths.emplace_back(effect.target, state);
            } else if (effect.flow == Flow::kCall) {
                goes_on = state.fit_of_call() != FrameState::CallFit::kImpossible &&
                          (depth ? returns(effect, *depth) != Returns::kNever
                                 : resolve(effect) != Imports::kNeverReturns);
                has_called |= state.fit_of_call() == FrameState::CallFit::kTelling;
                state.return_from_call();
            } else if (effect.flow == Flow::kJump) {
                address = resolve(effect);
                goes_on = address > Imports::kNeverReturns && code_.text.contains(address);
                found = goes_on || address == Imports::kNeverReturns ? found : Returns::kPerhaps;
            } else if (effect.flow == Flow::kReturn && state.has_no_frame()) {
                if (state.is_as_at_entry()) {
                    return has_called ? Returns::kYes : Returns::kAsLeaf;
                }
                goes_on = false;
                found = Returns::kPerhaps;
            } else if (!effect.goes_to_next()) {
                goes_on = false;
                found = effect.flow == Flow::kClone ? Returns::kPerhaps : found;
            }
        }
    }
    return found;
}

bool Callees::may_lead_to(uint64_t target, uint64_t entry, uint64_t address) {
    tsl::robin_set<uint64_t> seen;
    for (std::vector<uint64_t> paths{target}; !paths.empty();) {
        uint64_t at = paths.back();
        paths.pop_back();
        for (bool goes_on = true; goes_on && seen.insert(at).second;) {
            const Effect effect = code_.at(at);
            const bool jumps = effect.flow == Flow::kJump || effect.flow == Flow::kBranch;
            if (at == entry || address - at < effect.length || effect.flow == Flow::kClone ||
                (jumps && (effect.way != Way::kDirect || !code_.text.contains(effect.target)))) {
                return true;
            }
            if (jumps) {
                paths.push_back(effect.target);
            }
            goes_on = goes_on_after(effect);
            at += effect.length;
        }
    }
    return false;
}

}  // namespace erecord::infer
