#include "record/stack/unwind/chains.h"

#include <array>

#include "record/stack/unwind/callers.h"
#include "record/stack/unwind/cursor.h"

namespace erecord {
namespace {

// Whether the frame pointer points at this frame's own pair of saved pointer and return address.
bool has_frame_record(const Rule& rule, const Arch& arch) {
    const SavedRegister* pointer = rule.find_saved(arch.bp);
    if (arch.has_link_register()) {
        const SavedRegister* link = rule.find_saved(arch.pc);
        return pointer && link && link->cfa_offset == pointer->cfa_offset + arch.word_bytes;
    }
    // One that realigns its stack computes its CFA, and keeps a frame pointer for that.
    return rule.cfa.empty() ? rule.cfa_register == arch.bp : rule.restores(arch.bp);
}

bool is_root(const Rule* rule) {
    return rule && rule->ending == Ending::kComplete;
}

// A frame pointer that was used for something else leads to any word at all.
bool may_be_return_address(CodeView& code, const Arch& arch, uint64_t address) {
    return code.bytes_at(address - 1).empty() || arch.follows_call(code, address) ||
           code.signal_rule_at(address - 1);
}

Ending follow_calls(CodeView& code, const RawStack& stack, std::vector<UserFrame>& frames) {
    for (const uint64_t address : stack.user_frames) {
        const Mapping* mapping = code.find(address);
        if (!mapping) {
            return Ending::kUnknownMapping;
        }
        frames.push_back({mapping, address});
    }
    return !frames.empty() && is_root(code.rule_at(frames.back().address)) ? Ending::kComplete
                                                                           : stack.ending;
}

class PointerChain {
public:
    PointerChain(CodeView& code, const Arch& arch, std::vector<UserFrame>& frames,
                 std::vector<size_t>& gaps)
        : code_(code), arch_(arch), frames_(frames), gaps_(gaps) {}

    Ending follow(const RawStack& stack) {
        if (stack.user_frames.empty() || !add(stack.user_frames.front())) {
            return Ending::kUnknownMapping;
        }
        if (arch_.has_link_register() && rule_ && !rule_->ending) {
            add_caller_of_leaf(stack);
        }
        for (const uint64_t address : stack.user_frames.subspan(1)) {
            if (is_root(rule_)) {
                break;
            }
            const bool was_linked = is_linked();
            if (!add_caller(address & arch_.address_mask)) {
                return Ending::kNoFramePointer;
            }
            if (!was_linked) {
                gaps_.push_back(frames_.size() - 2);
            }
        }
        return is_root(rule_) ? Ending::kComplete : stack.ending;
    }

private:
    // Code of which nothing is known is taken at its word.
    bool is_linked() const {
        return !rule_ || rule_->ending ||
               (rule_->link != Rule::Link::kSignal && has_frame_record(*rule_, arch_));
    }

    bool could_return_to(uint64_t address) {
        std::array<uint64_t, kMostRegisters> registers{};
        registers[arch_.pc] = address & arch_.address_mask;
        return could_have_called(code_, Cursor({.registers = registers}, arch_), frames_.back());
    }

    // Until a leaf has stored its return address and then set the frame pointer, its caller is only
    // in the link register. Unwind data tells of the first step alone.
    void add_caller_of_leaf(const RawStack& stack) {
        const uint64_t link = stack.link_register & arch_.address_mask;
        const uint64_t next =
            stack.user_frames.size() > 1 ? stack.user_frames[1] & arch_.address_mask : 0;
        if (!rule_->find_saved(arch_.pc) ||
            (link != next && !could_return_to(next) && could_return_to(link))) {
            add_caller(link);
        }
    }

    bool add_caller(uint64_t address) {
        return may_be_return_address(code_, arch_, address) &&
               add(code_.signal_rule_at(address - 1) ? address : address - 1);
    }

    bool add(uint64_t address) {
        const Mapping* mapping = code_.find(address);
        if (mapping) {
            frames_.push_back({mapping, address});
            rule_ = code_.rule_at(address);
        }
        return mapping != nullptr;
    }

    CodeView& code_;
    const Arch& arch_;
    std::vector<UserFrame>& frames_;
    std::vector<size_t>& gaps_;
    // Of the last frame.
    const Rule* rule_ = nullptr;
};

}  // namespace

Ending follow_chain(CodeView& code, const RawStack& stack, const Arch& arch,
                    std::vector<UserFrame>& frames, std::vector<size_t>& gaps) {
    return stack.chain == Chain::kCalls ? follow_calls(code, stack, frames)
                                        : PointerChain(code, arch, frames, gaps).follow(stack);
}

}  // namespace erecord
