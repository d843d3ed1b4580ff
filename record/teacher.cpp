#include "record/teacher.h"

#include <algorithm>

#include "record/clock.h"
#include "record/kernel/rule_cache.h"
#include "record/process/binary.h"

namespace erecord {
namespace {

constexpr uint64_t kShortestPauseNs = 10 * kMillisecond;
constexpr uint64_t kLongestPauseNs = 60 * kSecond;
// Soon enough to catch stacks that a copy cannot hold before many are lost to that.
constexpr uint64_t kFirstLookNs = 100 * kMillisecond;
// The next sample of a leaf is likely to fall elsewhere in its row; a caller's never does.
constexpr uint64_t kLeafReachBytes = 1024;

// A small stack is copied in less time than it is walked, so the target feels that less. A walk
// repays its teaching where copies are large, or so many that one recorder could fall behind.
constexpr uint64_t kRepayingBytesPerSecond = 2 << 20;
constexpr uint32_t kRepayingCopiesPerSecond = 10'000;
// Of a stack so large that a handful of copies cost more than the teaching.
constexpr uint32_t kDeepCopies = 6;

bool would_repay(Lessons& lessons, const RawSample& sample, Ending ending) {
    if (sample.header->time_ns - lessons.window_start_ns > kSecond) {
        lessons.window_start_ns = sample.header->time_ns;
        lessons.copies = 0;
        lessons.copied_bytes = 0;
    }
    lessons.copied_bytes += sample.stack.size() > SMALL_COPY_BYTES ? sample.stack.size() : 0;
    const bool is_deep = sample.stack.size() > BLIND_COPY_BYTES && lessons.copies >= kDeepCopies;
    // Threads wait in few places, so those are soon learnt.
    return is_deep || (sample.header->flags & SAMPLE_WAIT) || ending == Ending::kStackNotCopied ||
           ++lessons.copies >= kRepayingCopiesPerSecond ||
           lessons.copied_bytes >= kRepayingBytesPerSecond;
}

}  // namespace

bool publish(Sampler& sampler, const Process& process) {
    std::optional<target> state = sampler.read_target(process.pid);
    if (!state || process.ended_ns != kForever ||
        (process.start_time && state->start_time != process.start_time)) {
        return false;
    }
    state->exec_id = process.start_time ? process.exec_id : ANY_EXEC_ID;
    state->rules_key = process.lessons.rules_key;
    state->has_jit = process.anonymous != nullptr;
    state->go = process.executable ? process.executable->go() : go_layout{};
    state->interpreter = process.interpreter_layout;
    sampler.write_target(process.pid, *state);
    return true;
}

Teacher::Teacher(UnwindMode mode, Sampler& sampler)
    : mode_(sampler.rule_cache() ? mode : UnwindMode::kRecorder),
      sampler_(sampler),
      next_look_ns_(mode_ == UnwindMode::kAuto ? now_ns() + kFirstLookNs : 0),
      pause_ns_(mode_ == UnwindMode::kKernel ? kShortestPauseNs : kLongestPauseNs) {}

void Teacher::learn_from(Process& process, const RawSample& sample,
                         std::span<const UserFrame> frames, Ending ending) {
    Lessons& lessons = process.lessons;
    if (mode_ == UnwindMode::kRecorder || (sample.header->flags & SAMPLE_32_BIT) ||
        process.ended_ns != kForever) {
        return;
    }
    lessons.wants_kernel_walk = lessons.wants_kernel_walk || mode_ == UnwindMode::kKernel ||
                                would_repay(lessons, sample, ending);
    if (!lessons.wants_kernel_walk) {
        return;
    }
    if (lessons.rules_key == 0) {
        lessons.rules_key = ++last_key_;
        if (!publish(sampler_, process)) {
            lessons = {.last_stale_key = lessons.last_stale_key};
            return;
        }
        hurry();
    }
    bool is_news = false;
    uint64_t previous = 0;
    for (const UserFrame& frame : frames) {
        const Mapping& mapping = *frame.mapping;
        if (frame.address == std::exchange(previous, frame.address) ||
            frame.span.kernel_rule == RULE_NONE || mapping.until_ns != kForever) {
            continue;
        }
        const bool is_leaf = &frame == frames.data();
        const uint64_t in_block = frame.address % BLOCK_BYTES;
        const uint64_t before =
            std::min({uint64_t{frame.span.bytes_before}, frame.address - mapping.start,
                      std::max<uint64_t>(is_leaf * kLeafReachBytes + in_block, 1)});
        const uint64_t after =
            std::min<uint64_t>({frame.span.bytes_after, mapping.end - frame.address - 1,
                                is_leaf * kLeafReachBytes + BLOCK_BYTES - 1 - in_block});
        is_news |= sampler_.rule_cache()->teach(lessons.rules_key, frame.address - before,
                                                frame.address + after, frame.span.kernel_rule);
    }
    // Until it is taught to the end, a stack that does not fit in a copy comes out incomplete.
    if (is_news && ending == Ending::kStackNotCopied) {
        hurry();
    }
}

void Teacher::retract(Process& process) {
    if (process.lessons.rules_key != 0) {
        process.lessons.last_stale_key = std::exchange(process.lessons.rules_key, 0);
        publish(sampler_, process);
    }
}

void Teacher::on_new_code() {
    if (mode_ == UnwindMode::kKernel) {
        hurry();
    }
}

void Teacher::hurry() {
    pause_ns_ = kShortestPauseNs;
    next_look_ns_ = 0;
}

uint64_t Teacher::next_look_ns(uint64_t now_ns) {
    if (now_ns >= next_look_ns_) {
        next_look_ns_ = now_ns + pause_ns_;
        pause_ns_ = std::min(pause_ns_ * 3 / 2, kLongestPauseNs);
    }
    return next_look_ns_;
}

}  // namespace erecord
