#include "record/stack/unwind/unwinder.h"

#include <algorithm>
#include <span>

#include "record/stack/unwind/callers.h"
#include "record/stack/unwind/expression.h"
#include "record/stack/unwind/plain_walk.h"
#include "record/stack/unwind/registers.h"
#include "record/stack/unwind/stack_scans.h"
#include "record/stack/unwind/unwind_table.h"

namespace erecord {
namespace {

using Link = Rule::Link;

constexpr size_t kLineBytes = 64;
constexpr size_t kPrefetchedBytes = 2048;

// One walk of one copy.
class Walk {
public:
    Walk(CodeView& code, const StackCopy& copy, const Arch& arch, FrameOwner* owner)
        : code_(code), arch_(arch), owner_(owner), at_(copy, arch) {
        if (!copy.code.empty()) {
            code.remember(at_.pc() - kCodeReachBytes, copy.code);
        }
    }

    Ending run(size_t max_depth, std::vector<UserFrame>& frames) {
        // The kernel marks a worker that it has cloned from a user thread, such as vhost's, so.
        if (frames.empty() && at_.pc() == 0 && at_.sp() == 0) {
            return Ending::kNoUserStack;
        }
        while (true) {
            const size_t first_plain = frames.size();
            if (const std::optional<Ending> ending =
                    walk_plain_frames(code_, at_, max_depth, frames)) {
                return *ending;
            }
            // The next frame may need any register.
            for (const UserFrame& passed : std::span(frames).subspan(first_plain)) {
                step(*passed.span.rule);
                at_.pc_is_exact = false;
            }
            const uint64_t address = at_.pc() - !at_.pc_is_exact;
            const Mapping* mapping = code_.find(address);
            if (!mapping) {
                return Ending::kUnknownMapping;
            }
            UserFrame& frame = frames.emplace_back(UserFrame{mapping, address});
            if (!find_rule(frame)) {
                return Ending::kFileUnreadable;
            }
            if (!frame.span.rule && owner_) {
                frame.span = owner_->find_rule(frame, code_, at_);
            }
            if (!frame.span.rule && owner_) {
                if (const auto own = owner_->step(frames.size() - 1, frame, code_, at_)) {
                    if (own->ending || frames.size() >= max_depth) {
                        return own->ending.value_or(Ending::kTruncated);
                    }
                    continue;
                }
            }
            const Rule& rule = settle_rule(frame);
            if (rule.ending) {
                return *rule.ending;
            }
            // The kernel checks no caller, so it learns an inferred rule only once that has led to
            // one, or to the root.
            const bool can_teach = frame.span.holds_for_any_sample;
            frame.span.holds_for_any_sample = can_teach && !rule.is_inferred;
            if (frames.size() >= max_depth) {
                return Ending::kTruncated;
            }
            if (const std::optional<Ending> ending = go_to_caller(rule)) {
                frame.span.holds_for_any_sample |= can_teach && ending == Ending::kComplete;
                return *ending;
            }
            at_.pc_is_exact = rule.link == Link::kSignal || rule.link == Link::kInterrupt;
            if (rule.is_inferred && !could_have_called(code_, at_, frame)) {
                return Ending::kBadFrame;
            }
            frame.span.holds_for_any_sample = can_teach;
        }
    }

private:
    // False where the frame's file cannot be read.
    bool find_rule(UserFrame& frame) {
        const Mapping& mapping = *frame.mapping;
        UnwindTable* table = code_.table(mapping);
        if (!table && !mapping.binary->is_anonymous()) {
            return false;
        }
        frame.span = table ? table->find(mapping.to_file_offset(frame.address)) : RuleSpan{};
        lacks_row_ = !frame.span.rule;
        const bool is_unstated = lacks_row_ || frame.span.rule->is_inferred;
        // The signal trampoline ends with its system call, so that returns to just past it.
        if (const Rule* before =
                is_unstated && at_.pc_is_exact ? code_.signal_rule_at(at_.pc() - 1) : nullptr) {
            frame = {&mapping, at_.pc() - 1, {before}};
        } else if (table && (is_unstated || (!at_.pc_is_exact && !frame.span.bytes_after))) {
            const RuleSpan planted = arch_.planted_rule(code_, at_);
            frame.span = planted.rule ? planted : frame.span;
        }
        return true;
    }

    const Rule& settle_rule(UserFrame& frame) {
        if (!frame.span.rule && frame.mapping->binary->is_anonymous()) {
            frame.span = code_.inference().find_rule(code_, *frame.mapping, at_);
        }
        if (!frame.span.rule) {
            frame.span = arch_.infer_rule(code_, *frame.mapping, at_);
        }
        const Link link = frame.span.rule->link;
        if ((link == Link::kSignal || link == Link::kPlantedRoot) && !at_.pc_is_exact) {
            // Nothing called the trampoline, so its address needs no moving back.
            frame.address = at_.pc();
            frame.span.bytes_before = 1;
            frame.span.bytes_after = 0;
        }
        return *frame.span.rule;
    }

    // Replaces the registers with the caller's, or says why not.
    std::optional<Ending> go_to_caller(const Rule& rule) {
        switch (rule.link) {
            case Link::kDetour: {
                const std::optional<Ending> ending = rule.detour->take(at_, rule);
                return ending || rule.detour->reaches_caller ? ending : step(rule);
            }
            case Link::kSignal:
                return at_.pc_is_exact && arch_.has_left_signal_frame(at_) ? Ending::kStackSwitch
                                                                           : step(rule);
            case Link::kCatch:
                // Between its last call and its jump, it overwrites an outer return address too.
                return at_.pc_is_exact ? Ending::kStackSwitch : step(rule);
            default:
                return step(rule);
        }
    }

    std::optional<Ending> step(const Rule& rule) {
        std::optional<uint64_t> cfa;
        if (!rule.cfa.empty()) {
            cfa = evaluate(rule.cfa, at_.registers, at_.stack, std::nullopt);
        } else if (const auto base = at_.registers.get(rule.cfa_register)) {
            cfa = *base + rule.cfa_offset;
        }
        if (!cfa) {
            return rule.cfa.empty() ? ending_without_register_ : Ending::kStackNotCopied;
        }
        // Stacks grow down. Equal is possible in vfork, whose return address is in a register.
        if (*cfa < at_.sp() && rule.link != Link::kSignal && rule.link != Link::kStackSwitch) {
            return Ending::kBadFrame;
        }
        const uint64_t own_pc = at_.pc();
        const uint64_t own_sp = at_.sp();
        const auto thrower =
            rule.link == Link::kCatch ? find_thrower(code_, at_, *cfa) : std::nullopt;
        restore(rule, *cfa);
        if (rule.link == Link::kCatch) {
            ending_without_register_ = Ending::kStackSwitch;
            at_.registers.set(arch_.pc, thrower);
        }
        if (!at_.registers.get(arch_.pc)) {
            return rule.link == Link::kCatch ? Ending::kStackSwitch : Ending::kStackNotCopied;
        }
        const uint64_t return_address = at_.pc() & arch_.address_mask;
        at_.registers.set(arch_.pc, return_address);
        // Unwind data may count on callees to leave a scratch register alone, but only a call
        // before the return address shows that they did.
        if ((return_address == own_pc && *cfa == own_sp) ||
            (!at_.pc_is_exact && arch_.rests_on_scratch_register(rule) &&
             !arch_.follows_call(code_, return_address))) {
            return Ending::kBadFrame;
        }
        if (return_address == 0) {
            const bool is_root = !lacks_row_ && rule.link == Link::kCall &&
                                 ((!rule.is_inferred && is_planted_zero(code_, at_, *cfa)) ||
                                  is_first_frame(at_, *cfa));
            return is_root ? Ending::kComplete : Ending::kBadFrame;
        }
        return std::nullopt;
    }

    void restore(const Rule& rule, uint64_t cfa) {
        Registers& registers = at_.registers;
        // Expressions are rare, and read the registers as they were.
        if (!rule.computed.empty()) {
            before_ = registers;
        }
        registers.forget(rule.lost | register_bit(arch_.pc));
        registers.set(arch_.sp, cfa);
        for (const SavedRegister& saved : rule.saved) {
            const uint64_t place = cfa + saved.cfa_offset;
            // A copy may lack what lies below the stack pointer. Where calls push, an epilogue has
            // popped that.
            if (place >= at_.stack.address || saved.number == arch_.pc ||
                arch_.has_link_register()) {
                registers.set(saved.number, at_.stack.read(place));
            }
        }
        for (const ComputedRegister& computed : rule.computed) {
            registers.set(computed.number, evaluate(computed.value, *before_, at_.stack, cfa));
        }
    }

    CodeView& code_;
    const Arch& arch_;
    FrameOwner* owner_;
    Cursor at_;
    std::optional<Registers> before_;
    bool lacks_row_ = false;
    Ending ending_without_register_ = Ending::kBadFrame;
};

}  // namespace

Ending unwind(CodeView& code, const StackCopy& copy, const Arch& arch, FrameOwner* owner,
              size_t max_depth, std::vector<UserFrame>& frames) {
    // Another CPU wrote them, and each frame's place depends on the last, so the misses would
    // otherwise come one at a time.
    for (size_t at = 0; at < std::min(copy.bytes.size(), kPrefetchedBytes); at += kLineBytes) {
        __builtin_prefetch(&copy.bytes[at]);
    }
    return Walk(code, copy, arch, owner).run(max_depth, frames);
}

}  // namespace erecord
