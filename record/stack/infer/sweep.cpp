#include "record/stack/infer/sweep.h"

#include <algorithm>

namespace erecord::infer {
namespace {

using Flow = Effect::Flow;

// Decoding from the middle of an instruction is back in step long before this.
constexpr uint64_t kUnsureBytes = 64;
constexpr uint64_t kNearBytes = 512;

}  // namespace

Sweep::Sweep(Code& code, uint64_t from, uint64_t to, bool knows_first) {
    const uint64_t sure_from = knows_first ? from : from + kUnsureBytes;
    std::vector<uint64_t> branch_targets;
    uint64_t passed_until = 0;
    Start next;
    bool is_run_into = !knows_first;
    for (uint64_t address = from; address <= to && !code.is_spent();) {
        const Effect effect = code.at(address);
        if (!is_run_into && code.is_filling(effect, address)) {
            next.follows_filling = true;
            next.call = effect.flow == Flow::kPadding ? next.call : 0;
            address += effect.length;
            continue;
        }
        if (!is_run_into && address >= sure_from) {
            next.address = address;
            next.is_passed = address < passed_until;
            starts_.push_back(next);
        }
        if (effect.flow == Flow::kBranch && effect.target > address) {
            branch_targets.push_back(effect.target);
            passed_until = effect.target - address < kNearBytes
                               ? std::max(passed_until, effect.target)
                               : passed_until;
        }
        is_run_into = effect.flow <= Flow::kBranch || effect.flow == Flow::kClone;
        next = {.call = effect.flow == Flow::kCall ? address : 0};
        address += effect.length;
    }
    std::ranges::sort(branch_targets);
    for (Start& start : starts_) {
        start.is_branched_to = std::ranges::binary_search(branch_targets, start.address);
    }
}

}  // namespace erecord::infer
