#include "record/stack/weaver.h"

#include <algorithm>

#include "record/model/raw_event.h"
#include "record/process/binary.h"
#include "record/stack/runtime/elf_functions.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

namespace {

// The prologue and epilogue of a loop call nothing deeper.
constexpr size_t kMostFramesUnderIdleLoop = 4;

bool is_jit_code(const UserFrame& frame) {
    return frame.mapping->binary->is_anonymous();
}

bool runs(const LoadedRuntime& loaded, const std::vector<AddressRange>& function,
          const UserFrame& frame) {
    return frame.mapping->binary == loaded.binary &&
           any_contains(function, frame.address - loaded.load_bias);
}

// `native` has the first of `frames`.
void drop_compiled_code(const LoadedRuntime& loaded, std::span<const UserFrame> frames,
                        std::vector<Frame>& native) {
    size_t kept = 0;
    for (size_t index = 0; index < native.size(); ++index) {
        if (!is_jit_code(frames[index]) || index + 1 == native.size() ||
            frames[index + 1].mapping->binary != loaded.binary) {
            native[kept++] = native[index];
        }
    }
    native.resize(kept);
}

}  // namespace

Ending Weaver::weave(const PlacedEvent& event, const LoadedRuntime& loaded,
                     std::span<const UserFrame> user_frames, WovenStack& stack) {
    const RawStack& raw = event.stack;
    if (raw.interpreter_ending == Ending::kStackSwitch) {
        return Ending::kStackSwitch;
    }
    ProcessState& state = state_of(*event.process);
    find_loops(*event.process, loaded, user_frames);
    if (raw.interpreter_ending == Ending::kStackNotCopied) {
        const bool may_have_frames = !loops_.frames.empty() || state.may_hide_loops ||
                                     loaded.instance->interpreter()->loop_code().outer.empty();
        return may_have_frames ? Ending::kStackNotCopied : Ending::kComplete;
    }
    if (raw.interpreter_words.empty() && raw.interpreter_ending == Ending::kComplete) {
        // One loop may be just beginning or ending.
        const size_t idle_loops = raw.was_interpreter_walked && !loops_.first_is_busy ? 1 : 0;
        return loops_.frames.size() > idle_loops ? Ending::kNoUnwindData : Ending::kComplete;
    }
    interpreted_ = {.frames = std::move(interpreted_.frames),
                    .is_whole = raw.interpreter_ending == Ending::kComplete,
                    .native = {user_frames, loops_.frames, stack.ending == Ending::kComplete}};
    interpreted_.frames.clear();
    loaded.instance->interpreter()->name_frames(
        raw.interpreter_words, std::ranges::any_of(interpreted_.native.under(0), is_jit_code),
        interpreted_);
    pair_frames(loops_, interpreted_, loaded.runtime->language, stack.native, stack.ending,
                stack.interpreted);
    state.may_hide_loops |= loops_.frames.empty() && !stack.interpreted.empty();
    if (interpreted_.hides_compiled_code) {
        drop_compiled_code(loaded, user_frames, stack.native);
    }
    return raw.interpreter_ending;
}

void Weaver::measure_first_loop(const Process& process, std::span<const UserFrame> frames) {
    const size_t first = loops_.frames[0];
    uint64_t end = 0;
    for (const UserFrame& frame : frames.first(first + 1)) {
        UnwindTable* table = tables_.find(process, *frame.mapping);
        const Rule* rule =
            table ? table->find(frame.mapping->to_file_offset(frame.address)).rule : nullptr;
        if (!rule || rule->ending || !rule->cfa.empty()) {
            return;
        }
        if (rule->cfa_register != arch_.sp) {
            loops_.first_ends_at_bp = first == 0 && rule->cfa_register == arch_.bp;
            return;
        }
        end += rule->cfa_offset;
    }
    loops_.first_end = end;
}

void Weaver::find_loops(const Process& process, const LoadedRuntime& loaded,
                        std::span<const UserFrame> frames) {
    const LoopCode& code = loaded.instance->interpreter()->loop_code();
    loops_ = {.frames = std::move(loops_.frames),
              .is_in_jit_leaf = !frames.empty() && is_jit_code(frames[0])};
    loops_.frames.clear();
    bool is_relayed = false;
    for (size_t index = 0; index < frames.size(); ++index) {
        if (runs(loaded, code.outer, frames[index])) {
            const bool has_inner = index > 0 && runs(loaded, code.inner, frames[index - 1]);
            if (!is_relayed) {
                loops_.frames.push_back(has_inner ? index - 1 : index);
            }
            is_relayed = index + 1 < frames.size() && runs(loaded, code.relays, frames[index + 1]);
        } else if (index > 0 && !loops_.doubtful_jit && is_jit_code(frames[index - 1]) &&
                   !runs(loaded, code.inner, frames[index])) {
            loops_.doubtful_jit = index - 1;
        }
    }
    if (loops_.frames.empty()) {
        return;
    }
    const size_t first = loops_.frames[0];
    // An outer loop is busy, and so is one that is in the same call.
    const auto is_in_same_call = [&](size_t outer) {
        return frames[outer].address == frames[first].address;
    };
    loops_.first_is_busy =
        first > kMostFramesUnderIdleLoop ||
        (first != 0 && !loops_.is_in_jit_leaf &&
         std::ranges::any_of(std::span(loops_.frames).subspan(1), is_in_same_call));
    if (code.leaves_marks && !loops_.first_is_busy) {
        measure_first_loop(process, frames);
    }
}

}  // namespace erecord
