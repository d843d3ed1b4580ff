#include <algorithm>
#include <bit>
#include <vector>

#include "record/model/frame.h"
#include "record/model/kernel_walker.h"
#include "record/process/binary.h"
#include "record/stack/runtime/frame_words.h"
#include "record/stack/runtime/interpreter.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/php/php_build.h"
#include "record/stack/runtime/php/php_functions.h"
#include "record/stack/runtime/php/php_layout.h"
#include "record/stack/runtime/php/php_loops.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::php {
namespace {

// Beside the bits of php_inclusion: nothing has called the frame.
constexpr uint64_t kIsRoot = 1 << 5;

// The code of a file or an eval is called what ran it, as in PHP's own backtraces.
const char* name_of_script(uint64_t inclusion) {
    constexpr const char* kKinds[] = {"eval",    "include",      "include_once",
                                      "require", "require_once", "{main}"};
    return std::has_single_bit(inclusion) ? kKinds[std::countr_zero(inclusion)] : "{script}";
}

// Leaf first.
std::vector<WalkedFrame> unpack(std::span<const uint64_t> words, bool is_whole) {
    std::vector<WalkedFrame> frames;
    frames.reserve(words.size() / WORDS_PER_PHP_FRAME);
    for (; words.size() >= WORDS_PER_PHP_FRAME; words = words.subspan(WORDS_PER_PHP_FRAME)) {
        frames.push_back({words[0], words[1], words[2]});
    }
    const auto delegates = [](const WalkedFrame& frame) { return frame.has(FRAME_DELEGATES); };
    for (auto end = frames.begin(); end != frames.end();) {
        const auto first = std::find_if(end, frames.end(), delegates);
        end = std::find_if_not(first, frames.end(), delegates);
        if (first == end) {
            break;
        }
        const bool is_left_alone = end[-1].has(FRAME_IS_ENTRY);
        // A run that was cut lacks its innermost generators.
        if (end == frames.end() && !is_whole && !is_left_alone) {
            frames.erase(first, end);
            break;
        }
        std::reverse(first, end);
        // One loop runs the innermost generator for all of them.
        WalkedFrame& innermost = is_left_alone || first == frames.begin() ? *first : first[-1];
        const uint64_t entry = innermost.function & FRAME_IS_ENTRY;
        innermost.function &= ~FRAME_IS_ENTRY;
        end[-1].function |= entry;
    }
    return frames;
}

// It is the very next frame after the innermost loop. A stack that ends before that may hide it.
bool may_run_jit_code(const NativeStack& native) {
    const std::span<const UserFrame> called = native.under(0);
    return native.loops.empty() ||
           (!called.empty() && called.back().mapping->binary->is_anonymous());
}

class Php final : public Interpreter {
public:
    Php(const PhpBuild& build, const InstanceContext& context)
        : build_(build),
          serial_(context.serial),
          family_(context.family),
          load_bias_(context.load_bias),
          memory_(context.memory),
          names_(context.names) {}

    void describe(WalkPlan& plan) const override {
        php_layout layout = build_.layout;
        for (__u64* address : {&layout.executor_globals, &layout.sapi_globals,
                               &layout.frameless_functions, &layout.resume_code}) {
            *address += *address != 0 ? load_bias_ : 0;
        }
        plan.interpreter_layout.assign(layout);
    }

    const LoopCode& loop_code() const override { return build_.loops; }

    std::optional<OwnFrame> step(const UserFrame& frame, CodeView& code, Cursor& cursor) override {
        if (!frame.mapping->binary->is_anonymous()) {
            return std::nullopt;
        }
        const auto stub = [&](const char* name) {
            return OwnFrame{.kind = OwnFrame::Kind::kStub, .name = names_.intern({name})};
        };
        if (build_.port.leave_pattern(code, cursor)) {
            return stub("[PCRE JIT code]");
        }
        if (build_.port.leave_script(build_.loops, load_bias_, code, cursor)) {
            return stub("[PHP JIT code]");
        }
        return std::nullopt;
    }

    void name_frames(std::span<const uint64_t> words, bool /*is_in_jit_code*/,
                     InterpretedStack& stack) override {
        std::vector<WalkedFrame> frames = unpack(words, stack.is_whole);
        if (frames.empty()) {
            return;
        }
        // The flags of the leaf are on the frame that was pushed first.
        const WalkedFrame leaf{.function = words[0]};
        if (may_run_jit_code(stack.native)) {
            forget_leaf_place(frames);
        }
        name_from_root(frames, stack);
        // All threads see the frames, but only one has the loops that run them.
        if (stack.native.loops.empty() &&
            (stack.native.is_whole || leaf.has(FRAME_ON_OTHER_THREAD))) {
            stack.frames.clear();
            return;
        }
        stack.may_have_idle_loop = leaf.has(FRAME_MAY_HAVE_IDLE_LOOP);
        stack.leaf_may_await_loop = leaf.has(FRAME_MAY_LACK_LOOP);
        match_loops(build_, load_bias_, stack);
    }

private:
    // JIT code stores its place only before it calls a function or may throw.
    static void forget_leaf_place(std::vector<WalkedFrame>& frames) {
        if (frames.front().has(FRAME_IS_FRAMELESS) && frames.size() > 1) {
            frames.erase(frames.begin());
        }
        frames.front().function &= ~FRAME_LINE_UNREAD;
        frames.front().line = 0;
    }

    void name_from_root(const std::vector<WalkedFrame>& frames, InterpretedStack& stack) {
        stack.frames.resize(frames.size());
        uint64_t inclusion = stack.is_whole ? kIsRoot : 0;
        size_t first_resumer = frames.size();
        for (size_t depth = frames.size(); depth-- > 0;) {
            WalkedFrame frame = frames[depth];
            if (frame.has(FRAME_LINE_UNREAD)) {
                frame = with_line(memory_, build_.layout, frame);
            }
            const NamedFrame* named = name(frame, inclusion);
            named = named ? named : names_.intern({.function = "[unknown PHP code]"});
            // Two internal functions have no name. The other one is the root of a fiber.
            const bool is_hidden = named->first.function.empty();
            if (is_hidden && frame.address() != load_bias_ + build_.pass_function) {
                first_resumer = depth + 1;
            }
            stack.frames[depth] = {is_hidden ? nullptr : named, frame.has(FRAME_IS_ENTRY)};
            inclusion = frame.function >> FRAME_INCLUSION_SHIFT;
        }
        // Their loops are on another native stack.
        for (InterpretedFrame& resumer : std::span(stack.frames).subspan(first_resumer)) {
            resumer.is_entry = false;
        }
    }

    const NamedFrame* name(const WalkedFrame& frame, uint64_t inclusion) {
        // A fingerprint of addresses says nothing of another moment.
        const bool is_lasting = !frame.has(FRAME_TEXT_UNREAD | FRAME_FUNCTION_UNREAD);
        const uint64_t owner = is_lasting ? family_ : serial_;
        const uint64_t moment = is_lasting ? 0 : memory_.event_ns();
        const NameCache::Key key{owner, frame.print, moment, inclusion << 32 | frame.line};
        return names_.frame(key, [&]() -> const NamedFrame* {
            const Code* code = names_.code({owner, frame.print, moment}, [&] {
                return read_function(memory_, build_.layout, frame);
            });
            if (!code) {
                return nullptr;
            }
            const bool is_script = code->name.empty() && !code->file.empty();
            return names_.intern({.function = is_script ? name_of_script(inclusion) : code->name,
                                  .file = code->file,
                                  .start_line = code->first_line,
                                  .line = static_cast<uint32_t>(frame.line)});
        });
    }

    const PhpBuild& build_;
    uint64_t serial_;
    uint64_t family_;
    uint64_t load_bias_;
    TargetMemory& memory_;
    NameCache& names_;
};

}  // namespace

std::unique_ptr<Instance> PhpBuild::attach(const InstanceContext& context) const {
    return std::make_unique<Php>(*this, context);
}

}  // namespace erecord::php
