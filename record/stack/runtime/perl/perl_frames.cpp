#include <algorithm>
#include <functional>
#include <span>

#include "record/model/frame.h"
#include "record/model/kernel_walker.h"
#include "record/stack/runtime/interpreter.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/perl/perl_build.h"
#include "record/stack/runtime/perl/perl_layout.h"
#include "record/stack/runtime/perl/perl_texts.h"

namespace erecord {
namespace {

PerlFrame frame_at(std::span<const uint64_t> words, size_t depth) {
    const auto own = words.subspan(depth * WORDS_PER_PERL_FRAME);
    return {{own[0], own[1]}, own[2]};
}

// A frame that ends a loop had it called for itself, with two exceptions. The last call in a sort,
// regex or defer block ends the block's loop. And C code that wants to catch exceptions pushes an
// eval block first, which counts as the start of the sub's loop.
bool shares_loop(const PerlFrame& frame, const PerlFrame& entry) {
    return !frame.has(FRAME_IS_FIRST_OF_STACK) &&
           (entry.has(FRAME_IS_OPEN_ENDED) ||
            (entry.kind() == PERL_EVAL_BLOCK && frame.kind() != PERL_EVAL_BLOCK));
}

void mark_entries(std::span<const uint64_t> words, std::span<InterpretedFrame> frames) {
    for (size_t depth = frames.size(); depth-- > 0;) {
        const PerlFrame frame = frame_at(words, depth);
        const bool follows_entry = depth + 1 < frames.size() && frames[depth + 1].is_entry;
        frames[depth].is_entry =
            frame.has(FRAME_IS_REPEATED) || frame.kind() == PERL_MAIN ||
            (frame.has(FRAME_ENDS_LOOP) &&
             !(follows_entry && shares_loop(frame, frame_at(words, depth + 1))));
    }
}

bool counts(const InterpretedFrame& frame) {
    return frame.name || frame.is_entry;
}

void describe_leaf(std::span<const uint64_t> words, InterpretedStack& stack) {
    const auto leaf = std::ranges::find_if(stack.frames, counts);
    if (leaf == stack.frames.end()) {
        return;
    }
    const PerlFrame first = frame_at(words, 0);
    stack.may_have_idle_loop = first.has(FRAME_MAY_HAVE_IDLE_LOOP);
    stack.is_joined = first.has(FRAME_MAY_BE_OF_OTHER_THREAD);
    // Only a sub that was called once, and runs a statement, is sure to have its loop.
    const PerlFrame frame = frame_at(words, leaf - stack.frames.begin());
    stack.leaf_may_await_loop = leaf->is_entry && (frame.kind() != PERL_SUB ||
                                                   frame.has(FRAME_IS_HIDDEN | FRAME_IS_REPEATED));
    // From 5.38 on, the loop of a call from C starts before the call has a frame.
    const bool is_of_that_call =
        stack.leaf_may_await_loop && !frame.has(FRAME_IS_REPEATED) && frame.kind() != PERL_MAIN;
    if (first.has(FRAME_HAS_CALL_FROM_C) && !is_of_that_call) {
        stack.frames.insert(stack.frames.begin(), {.is_entry = true});
        stack.leaf_may_await_loop = true;
    }
}

class Perl final : public Interpreter {
public:
    Perl(const PerlBuild& build, const InstanceContext& context)
        : build_(build),
          family_(context.family),
          layout_(build.layout),
          memory_(context.memory),
          names_(context.names) {
        layout_.load_bias = context.load_bias;
    }

    void describe(WalkPlan& plan) const override { plan.interpreter_layout.assign(layout_); }
    const LoopCode& loop_code() const override { return build_.loops; }

    // From the leaf, as BPF went: of several copies of a file's name, it brings the first along.
    void name_frames(std::span<const uint64_t> words, bool /*is_in_jit_code*/,
                     InterpretedStack& stack) override {
        // Without a loop, nothing shows that the frames are this thread's.
        if (!words.empty() && words[0] & FRAME_MAY_BE_OF_OTHER_THREAD &&
            stack.native.loops.empty()) {
            return;
        }
        for (size_t depth = 0; depth < words.size() / WORDS_PER_PERL_FRAME; ++depth) {
            const PerlFrame frame = frame_at(words, depth);
            stack.frames.push_back({frame.has(FRAME_IS_HIDDEN) ? nullptr : name(frame)});
        }
        mark_entries(words, stack.frames);
        describe_leaf(words, stack);
        std::erase_if(stack.frames, std::not_fn(counts));
        // An exception pops the frames of many loops before it leaves any of them.
        stack.needs_equal_counts = true;
    }

private:
    const NamedFrame* name(const PerlFrame& frame) {
        // The fingerprint covers all texts, so neither the process nor the file's address matters.
        const uint64_t identity = frame.address() | PERL_FRAME_OF_KIND(frame.kind());
        const NamedFrame* named = nullptr;
        if (!frame.has(FRAME_TEXT_UNREAD)) {
            named = names_.frame({family_, identity, frame.whole_print(), frame.position()},
                                 [&] { return read_name(frame); });
        }
        return named ? named : names_.intern({.function = "[unknown Perl code]"});
    }

    const NamedFrame* read_name(const PerlFrame& frame) {
        const Code* code = names_.code({family_, frame.address(), frame.whole_print()},
                                       [&] { return read_perl_texts(memory_, layout_, frame); });
        if (!code) {
            return nullptr;
        }
        const char* nameless = frame.kind() == PERL_MAIN ? "<main>" : "(eval)";
        return names_.intern({.function = frame.address() != 0 ? code->name : nameless,
                              .file = code->file,
                              .line = frame.position()});
    }

    const PerlBuild& build_;
    uint64_t family_;
    perl_layout layout_;
    TargetMemory& memory_;
    NameCache& names_;
};

}  // namespace

std::unique_ptr<Instance> PerlBuild::attach(const InstanceContext& context) const {
    return std::make_unique<Perl>(*this, context);
}

}  // namespace erecord
