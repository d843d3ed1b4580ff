#include "record/stack/infer/generated_code.h"

#include <algorithm>

#include "record/process/binary.h"
#include "record/stack/infer/function_finder.h"

namespace erecord::infer {
namespace {

// So much is read on either side of an address, and charged as so many instructions.
constexpr uint64_t kReachBytes = 16 << 10;
constexpr int64_t kReadingCharge = 1000;
constexpr int64_t kMostInstructions = 100'000;
constexpr uint64_t kCheckedBytes = 128;
constexpr size_t kMostKnown = 8192;
constexpr size_t kMostRules = 4096;
// A JIT that keeps frame pointers gains nothing, so then only one new address in so many is
// analysed.
constexpr uint32_t kPatience = 32;

// Such a frame needs no rule of its own, and without one its walk needs no look at the code.
bool keeps_frame_record(const Rule& rule, const Arch& arch) {
    const SavedRegister* bp = rule.find_saved(arch.bp);
    const SavedRegister* pc = rule.find_saved(arch.pc);
    return bp && pc && pc->cfa_offset - bp->cfa_offset == arch.word_bytes &&
           (arch.has_link_register() || rule.cfa_register == arch.bp);
}

}  // namespace

RuleSpan GeneratedCode::find_rule(CodeView& code, const Mapping& mapping, const Cursor& frame) {
    const uint64_t address = frame.pc() - !frame.pc_is_exact;
    const Place place(code.process_serial(), address);
    const auto next = known_.upper_bound(place);
    const bool is_known =
        next != known_.end() && next->first.first == place.first && next->second.start <= address;
    const Known* known = is_known ? &next->second : nullptr;
    const auto is_of_use = [&] {
        return known && known->rule && (frame.pc_is_exact || !known->is_linked);
    };
    if (is_of_use() && !is_unchanged(code, *known, frame)) {
        mapping.binary->forget_inferred(known->start, next->first.second);
        known_.erase(next);
        has_changed_ = true;
        known = nullptr;
    }
    // What is at the address of a mapping that has ended is other code.
    if (!known && frame.arch.effect_at && mapping.until_ns == kForever) {
        known = analyse(code, mapping, frame.arch, address);
        known = is_of_use() && is_unchanged(code, *known, frame) ? known : nullptr;
    }
    return {is_of_use() ? known->rule : nullptr};
}

// Once its process is gone, it is as it was last seen.
bool GeneratedCode::is_unchanged(CodeView& code, const Known& known, const Cursor& frame) {
    const std::string_view sampled = frame.pc_is_exact ? code.sampled_at(frame.pc()) : "";
    const std::string_view then =
        ecap::slice(known.checked, frame.pc() - known.checked_from, sampled.size());
    const std::string now = code.read(known.checked_from, known.checked.size());
    return sampled.starts_with(then) && (now.empty() || now == known.checked);
}

const GeneratedCode::Known* GeneratedCode::analyse(CodeView& code, const Mapping& mapping,
                                                   const Arch& arch, uint64_t address) {
    if (known_.size() + wasted_.size() >= kMostKnown) {
        known_.clear();
        wasted_.clear();
    }
    uint32_t& wasted = wasted_[{code.process_serial(), mapping.start}];
    ++wasted;
    if (budget_.is_spent() || (wasted > kPatience && wasted % kPatience != 0)) {
        return nullptr;
    }
    const uint64_t from = address - std::min(address - mapping.start, kReachBytes);
    const std::string bytes =
        code.read(from, address - from + std::min(mapping.end - address, kReachBytes));
    const MachineCode text{from, bytes};
    if (!text.contains(address)) {
        return nullptr;
    }
    budget_.charge(kReadingCharge);
    Imports imports(nullptr);
    FunctionFinder finder(text, arch, imports);
    const FunctionFinder::Found* found = finder.find(address, kMostInstructions, budget_);
    // A JIT may enter code in the middle of a frame, as to replace a loop.
    if (!found || !found->returns ||
        (rules_.size() >= kMostRules && !rules_.contains(*found->rule))) {
        return &(known_[{code.process_serial(), address + 1}] = {address});
    }
    const Rule& rule = *rules_.insert(*found->rule).first;
    const bool is_linked = keeps_frame_record(rule, arch);
    const uint64_t start = std::max(found->start, address - std::min(address, kCheckedBytes));
    const uint64_t end = std::min(found->end, address + kCheckedBytes);
    const uint64_t checked_from = start - std::min(start - from, kCheckedBytes);
    if (!is_linked && mapping.binary->count_inferred() < kMostKnown) {
        mapping.binary->note_inferred(start, end, found->entry);
    }
    wasted = is_linked ? wasted : 0;
    known_.erase(known_.upper_bound({code.process_serial(), start}),
                 known_.upper_bound({code.process_serial(), end}));
    return &(
        known_[{code.process_serial(), end}] = {
            start, &rule, is_linked, checked_from,
            std::string(text.from(checked_from).substr(0, end + kCheckedBytes - checked_from))});
}

}  // namespace erecord::infer
