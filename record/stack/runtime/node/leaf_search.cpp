#include "record/stack/runtime/node/leaf_search.h"

#include <vector>

#include "record/stack/unwind/look_ahead.h"

namespace erecord::node {
namespace {

using Event = AheadEvent;
using State = LeafFrame::State;

constexpr int64_t kWord = 8;
constexpr int kMostInstructions = 1000;
constexpr size_t kMostWays = 16;
constexpr int kMostEpilogueInstructions = 10;
// Stands for a stack pointer that depends on the count of arguments. No stack lies there.
constexpr uint64_t kSomewhere = 1 << 16;

class LeafSearch {
public:
    LeafSearch(CodeView& code, const Cursor& leaf, LeafPlace place, const LeafSigns& signs)
        : code_(code),
          leaf_(leaf),
          place_(place),
          signs_(signs),
          instructions_left_(is_past() ? kMostEpilogueInstructions : kMostInstructions) {}

    LeafFrame run() {
        LeafFrame found = follow(LookAhead(leaf_));
        while (found.state == State::kLost && !other_ways_.empty()) {
            LookAhead way = std::move(other_ways_.back());
            other_ways_.pop_back();
            way.take_last_branch();
            found = follow(std::move(way));
        }
        return found;
    }

private:
    bool is_past() const { return place_ == LeafPlace::kPastPrologue; }

    // An epilogue would have ended by then, unless it jumps to a builtin.
    bool has_left_sampled_code(uint64_t pc) const {
        return !code_.sampled_at(leaf_.pc()).empty() && code_.find(pc) == code_.find(leaf_.pc());
    }

    // With a link register, no caller goes by its stack pointer.
    LeafFrame without_frame(std::optional<uint64_t> pc, std::optional<uint64_t> sp) const {
        if (!pc || !code_.find(*pc)) {
            return {State::kLost};
        }
        const bool has_sp = sp && *sp > 2 * kSomewhere && !leaf_.arch.has_link_register();
        return {State::kFrameless, *pc, has_sp ? *sp : leaf_.sp()};
    }

    LeafFrame follow(LookAhead ahead) {
        while (instructions_left_-- > 0) {
            std::string_view here = code_.sampled_at(ahead.pc());
            if (here.size() < leaf_.arch.longest_instruction) {
                if (is_past() && has_left_sampled_code(ahead.pc())) {
                    break;
                }
                here = code_.bytes_at(ahead.pc());
            }
            if (place_ == LeafPlace::kInBuiltin && !signs_.lowers_stack.empty() &&
                here.starts_with(signs_.lowers_stack)) {
                return without_frame(ahead.return_address(), ahead.sp_after_return());
            }
            const Event event = ahead.step(here);
            if (event == Event::kLink) {
                return without_frame(ahead.linked_return_address(), plus(ahead.bp(), 2 * kWord));
            }
            if (const std::optional<uint64_t> bp = ahead.bp(); bp != leaf_.bp()) {
                return {bp == leaf_.stack.read(leaf_.bp()) ? State::kFramed : State::kLost};
            }
            if (event == Event::kCall && place_ != LeafPlace::kInPrologue) {
                return {State::kFramed};
            }
            if (event == Event::kDeadEnd ||
                (event == Event::kComputedJump &&
                 (is_past() || signs_.ends_switch(code_, ahead.pc())))) {
                break;
            }
            if (event != Event::kNone && event != Event::kJump) {
                return without_frame(ahead.return_address(), ahead.sp_after_return());
            }
            if (!ahead.sp()) {
                ahead.set(leaf_.arch.sp, kSomewhere);
            }
            if (!is_past() && ahead.has_just_passed_branch() && other_ways_.size() < kMostWays) {
                other_ways_.push_back(ahead);
            }
        }
        return {is_past() ? State::kFramed : State::kLost};
    }

    CodeView& code_;
    const Cursor& leaf_;
    LeafPlace place_;
    const LeafSigns& signs_;
    int instructions_left_;
    std::vector<LookAhead> other_ways_;
};

}  // namespace

LeafFrame search_leaf(CodeView& code, const Cursor& leaf, LeafPlace place, const LeafSigns& signs) {
    return LeafSearch(code, leaf, place, signs).run();
}

}  // namespace erecord::node
