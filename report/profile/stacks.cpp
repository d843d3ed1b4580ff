#include "report/profile/stacks.h"

#include <algorithm>
#include <utility>

#include "report/symbols/runtime_table.h"

namespace ereport {

uint32_t worse_ending(const SampleKey& sample) {
    return describe_ending(sample.interpreter_ending).completeness >
                   describe_ending(sample.ending).completeness
               ? sample.interpreter_ending
               : sample.ending;
}

StackBuilder::StackBuilder(const RawProfile& raw, std::vector<uint32_t> frames, Profile& profile)
    : raw_(raw), frames_(std::move(frames)), profile_(profile), first_appended_(raw.nodes.size()) {}

uint32_t StackBuilder::build(const SampleKey& sample, bool with_process_root) {
    const MergedProcess& process = profile_.processes[profile_.threads[sample.thread].process];
    const uint32_t root =
        with_process_root ? append_label(0, profile_.texts[process.name], FrameKind::kProcess) : 0;
    const Completeness completeness = describe_ending(worse_ending(sample)).completeness;
    uint32_t stack = root;
    if (completeness != Completeness::kComplete) {
        stack = append_label(
            root, completeness == Completeness::kTruncated ? "[truncated]" : "[incomplete]");
    }
    const uint32_t base = stack;
    stack = sample.interpreter_stack != 0 ? append_woven(stack, sample)
                                          : append_stack(stack, sample.user_stack);
    const EventType& type =
        sample.series == kLevelChanges ? kHeldEvent : *profile_.events->all()[sample.series];
    if (source_of(type).is_probed) {
        stack = without_wrappers(stack, base);
    }
    stack = append_stack(stack, sample.kernel_stack);
    return stack != root ? stack : append_label(root, "[no stack]");
}

uint32_t StackBuilder::build_whole(const SampleKey& sample) {
    weaves_without_native_ = false;
    const uint32_t stack = build(sample, false);
    weaves_without_native_ = raw_.weaves_without_native;
    return stack;
}

// So that the leaf is the place that asked for memory, or else the wrapper that did.
uint32_t StackBuilder::without_wrappers(uint32_t stack, uint32_t base) const {
    uint32_t outside = stack;
    for (uint32_t node = stack; node != base; node = profile_.nodes[node].parent) {
        const uint32_t frame = profile_.nodes[node].frame;
        if (profile_.frames[frame].kind == FrameKind::kInterpreted ||
            !wraps_allocator(profile_.texts[profile_.function_of(frame).name])) {
            return node;
        }
        if (is_allocator(profile_.texts[profile_.function_of(frame).name])) {
            outside = profile_.nodes[node].parent;
        }
    }
    return outside;
}

uint32_t StackBuilder::append_label(uint32_t stack, std::string_view name, FrameKind kind) {
    const TextId text = profile_.texts.intern(name);
    const uint32_t function = profile_.functions.intern({.name = text, .mangled = text});
    return profile_.nodes.intern(
        {stack, profile_.frames.intern({.function = function, .kind = kind})});
}

uint32_t StackBuilder::append_stack(uint32_t base, uint32_t raw_stack) {
    const auto result_of = [&](uint32_t raw_node) -> uint32_t& {
        Appended& first = first_appended_[raw_node];
        first.base = first.stack == 0 ? base : first.base;
        return first.base == base ? first.stack : appended_[uint64_t{base} << 32 | raw_node];
    };
    for (; raw_stack != 0 && result_of(raw_stack) == 0; raw_stack = raw_.nodes[raw_stack].parent) {
        path_.push_back(raw_stack);
    }
    uint32_t stack = raw_stack != 0 ? result_of(raw_stack) : base;
    for (; !path_.empty(); path_.pop_back()) {
        stack = append_frame(stack, {raw_.nodes[path_.back()].frame});
        result_of(path_.back()) = stack;
    }
    check_table_size(appended_.size(), profile_.input_bytes);
    return stack;
}

uint32_t StackBuilder::append_woven(uint32_t base, const SampleKey& sample) {
    std::vector<WovenFrame> frames = weave(raw_, sample.user_stack, sample.interpreter_stack);
    // Walking a frame costs far less than keeping one.
    constexpr uint64_t kWalkedPerKept = 256;
    frames_woven_ += frames.size();
    check_table_size(frames_woven_ / kWalkedPerKept, profile_.input_bytes);

    if (weaves_without_native_) {
        std::erase_if(frames, [this](WovenFrame woven) {
            return profile_.modules[raw_.frames[woven.frame].module].recorded.kind !=
                   ecap::ModuleKind::kInterpreted;
        });
    }
    frames.insert(frames.begin(), WovenFrame{base});
    woven_stacks_.resize(std::ranges::mismatch(frames, woven_frames_).in1 - frames.begin());
    for (size_t i = woven_stacks_.size(); i < frames.size(); ++i) {
        woven_stacks_.push_back(i == 0 ? base : append_frame(woven_stacks_.back(), frames[i]));
    }
    woven_frames_ = std::move(frames);
    return woven_stacks_.back();
}

uint32_t StackBuilder::append_frame(uint32_t stack, WovenFrame raw_frame) {
    for (uint32_t id = frames_[raw_frame.frame]; id != 0; id = profile_.frames[id].inlined_into) {
        chain_.push_back(id);
    }
    if (raw_frame.part == WovenFrame::Part::kPhysical) {
        chain_.erase(chain_.begin(), chain_.end() - 1);
    } else if (raw_frame.part == WovenFrame::Part::kInlined) {
        // They no longer follow the frame that they are inlined into.
        chain_.pop_back();
        uint32_t outer = 0;
        for (auto id = chain_.rbegin(); id != chain_.rend(); ++id) {
            NamedFrame frame = profile_.frames[*id];
            frame.inlined_into = outer;
            *id = outer = profile_.frames.intern(frame);
        }
    }
    for (; !chain_.empty(); chain_.pop_back()) {
        stack = profile_.nodes.intern({stack, chain_.back()});
    }
    check_table_size(profile_.nodes.size(), profile_.input_bytes);
    return stack;
}

}  // namespace ereport
