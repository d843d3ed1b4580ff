#include "record/stack/infer/function_finder.h"

#include <algorithm>
#include <ranges>

namespace erecord::infer {
namespace {

using Proof = Function::Proof;
using Verdict = Function::Verdict;

constexpr uint64_t kReaches[] = {FarJumps::kNearBytes, 8 << 10, 128 << 10};
constexpr int kMostTailCalls = 8;
constexpr int kMostDetours = 2;
// A call is checked whatever the budget, as its frame's rule would be of no use otherwise.
constexpr int64_t kMostForCall = 20'000;

}  // namespace

const FunctionFinder::Found* FunctionFinder::find(uint64_t address, int64_t most_instructions,
                                                  Budget& budget) {
    code_.allow(most_instructions);
    if (code_.text.contains(address)) {
        resolve(address, 0);
    }
    budget.charge(most_instructions - code_.allowance());
    return known(address);
}

const FunctionFinder::Found* FunctionFinder::known(uint64_t address) const {
    const auto row = rows_.upper_bound(address);
    return row != rows_.end() && row->second.start <= address ? &row->second : nullptr;
}

bool FunctionFinder::may_lead_to(uint64_t target, uint64_t entry, uint64_t address,
                                 Budget& budget) {
    code_.allow(kMostForCall);
    const bool may = callees_.may_lead_to(target, entry, address);
    budget.charge(kMostForCall - code_.allowance());
    return may;
}

// Its function mostly starts a little before it. A part that the compiler has moved away is found
// by where it jumps, or else by what jumps to it.
bool FunctionFinder::resolve(uint64_t address, int detours) {
    if (!known(address)) {
        search_before(address, kReaches[0]);
    }
    if (known(address)) {
        return true;
    }
    const Gap gap = gap_before(address);
    const uint64_t piece =
        gap.pieces.empty() ? address / kReaches[0] * kReaches[0] : gap.pieces.back();
    if (given_up_.contains(piece)) {
        return false;
    }
    search_around(address, gap.runs.empty() ? 0 : gap.runs.back());
    if (!known(address)) {
        search_for_jumps_to(address, detours);
    }
    if (!known(address) && detours == 0) {
        given_up_.insert(piece);
    }
    return known(address) != nullptr;
}

// Ever further back, from the address and from where its run leads. `run` may be 0.
void FunctionFinder::search_around(uint64_t address, uint64_t run) {
    std::vector<uint64_t> seeds = run != 0 ? far_jumps_.from(run) : std::vector<uint64_t>();
    seeds.insert(seeds.begin(), address);
    for (const uint64_t reach : kReaches) {
        for (auto seed = seeds.begin(); seed != seeds.end() && !known(address);) {
            const bool is_done = known(*seed) || search_before(*seed, reach);
            if (const Found* found = known(*seed); found && !known(address)) {
                adopt(found->entry, {&run, 1}, Proof::kNeeded);
            }
            seed = is_done ? seeds.erase(seed) : seed + 1;
        }
    }
}

// Code that nothing jumps to, and that is no function, belongs to the one before it.
void FunctionFinder::search_for_jumps_to(uint64_t address, int detours) {
    const std::vector<uint64_t> runs = gap_before(address).runs;
    if (runs.empty() || !far_jumps_.can_read_all()) {
        return;
    }
    bool may_be_anothers = false;
    for (const uint64_t source : far_jumps_.into(runs.front(), address)) {
        may_be_anothers |= detours == kMostDetours ? !known(source) : !resolve(source, detours + 1);
        if (known(address)) {
            return;
        }
    }
    if (const Gap gap = gap_before(address); gap.neighbour != 0 && !may_be_anothers) {
        adopt(gap.neighbour, gap.pieces, Proof::kNotNeeded);
    }
}

// Returns whether it found a function's start, even if that does not hold the address.
bool FunctionFinder::search_before(uint64_t address, uint64_t reach) {
    const uint64_t from = address - std::min(reach, address - code_.text.start);
    const Sweep sweep(code_, from, address, from == code_.text.start);
    std::optional<uint64_t> nearest;
    for (const bool is_passed : {false, true}) {
        for (const Sweep::Start& start : sweep.starts() | std::views::reverse) {
            if (start.is_passed != is_passed || start.address < nearest || start.is_branched_to ||
                (!start.follows_filling && is_run_into(start))) {
                continue;
            }
            const Tried tried = try_entry(start.address);
            if (tried.verdict != Verdict::kProven) {
                continue;
            }
            if (search_on(tried.end, address, tried.has_table_jump)) {
                return true;
            }
            // One without a frame may be a piece of a longer one.
            nearest = tried.has_telling_call ? start.address : nearest;
        }
    }
    return nearest.has_value();
}

// Tries what comes after a function, one after the other, up to the address.
bool FunctionFinder::search_on(uint64_t end, uint64_t address, bool may_be_case) {
    while (!known(address)) {
        const uint64_t entry = code_.skip_filling(end);
        if (entry > address || code_.is_spent()) {
            return false;
        }
        const Tried tried = try_entry(entry);
        if (tried.verdict == Verdict::kPossible && !may_be_case) {
            keep(Function(code_, callees_, entry), entry);
        } else if (tried.verdict != Verdict::kProven) {
            return false;
        }
        end = tried.end;
        may_be_case = tried.has_table_jump;
    }
    return true;
}

FunctionFinder::Gap FunctionFinder::gap_before(uint64_t address) {
    const auto back_by = [&](uint64_t bytes) {
        return address - std::min(bytes, address - code_.text.start);
    };
    const auto next = rows_.upper_bound(address);
    const Found* before = next != rows_.begin() && std::prev(next)->first >= back_by(kReaches[1])
                              ? &std::prev(next)->second
                              : nullptr;
    const Sweep sweep(code_, before ? before->end : back_by(kReaches[0]), address,
                      before != nullptr);
    Gap gap{.neighbour = before ? before->entry : 0};
    for (const Sweep::Start& start : sweep.starts()) {
        gap.pieces.push_back(start.address);
        if (!is_run_into(start)) {
            gap.runs.push_back(start.address);
        }
    }
    return gap;
}

bool FunctionFinder::is_run_into(const Sweep::Start& start) {
    return start.call != 0 && callees_.goes_on_after(code_.at(start.call));
}

FunctionFinder::Tried FunctionFinder::try_entry(uint64_t entry, int tail_calls) {
    if (const auto tried = tried_.find(entry); tried != tried_.end()) {
        return tried->second;
    }
    const Function function(code_, callees_, entry);
    Tried tried{function.verdict(), function.has_table_jump(), function.has_telling_call(),
                function.end()};
    if (tried.verdict == Verdict::kIfTailCallIs) {
        // Its tail calls may lead back to it.
        tried_[entry] = {};
        for (const uint64_t target : function.tail_calls()) {
            tried.verdict = tail_calls < kMostTailCalls ? try_entry(target, tail_calls + 1).verdict
                                                        : Verdict::kRefuted;
            if (tried.verdict != Verdict::kPossible) {
                break;
            }
        }
        tried_.erase(entry);
    }
    if (code_.is_spent()) {
        return {};
    }
    if (tried.verdict == Verdict::kProven) {
        keep(function, entry);
    }
    return tried_[entry] = tried;
}

void FunctionFinder::adopt(uint64_t entry, std::span<const uint64_t> starts, Proof proof) {
    Function function(code_, callees_, entry);
    for (const uint64_t start : starts) {
        if (function.holds(start)) {
            continue;
        }
        if (proof == Proof::kNotNeeded && try_entry(start).verdict != Verdict::kRefuted &&
            !function.may_have_case_at(start)) {
            keep(function, entry);
            search_on(start, starts.back(), function.has_table_jump());
            return;
        }
        if (!function.adopt(start, proof)) {
            return;
        }
    }
    keep(function, entry);
}

void FunctionFinder::keep(const Function& function, uint64_t entry) {
    if (code_.is_spent()) {
        return;
    }
    for (Row& row : function.rows()) {
        const Rule* rule = &*rules_.insert(std::move(row.rule)).first;
        // Code that is shared stays with the first.
        for (uint64_t start = row.start; start < row.end;) {
            const auto next = rows_.upper_bound(start);
            const uint64_t end =
                next == rows_.end() ? row.end : std::min(row.end, next->second.start);
            if (start < end) {
                rows_.emplace_hint(next, end, Found{rule, start, end, entry, function.returns()});
            }
            start = next == rows_.end() ? row.end : next->first;
        }
    }
}

}  // namespace erecord::infer
