#include "record/stack/rule_uploader.h"

#include <algorithm>
#include <utility>

#include "record/model/mapping.h"
#include "record/stack/process_state.h"
#include "record/system/clock.h"

namespace erecord {
namespace {

constexpr uint64_t kShortestPauseNs = 10 * kMillisecond;
constexpr uint64_t kLongestPauseNs = 60 * kSecond;
// Soon enough to catch stacks that a copy cannot hold before many are lost to that.
constexpr uint64_t kFirstLookNs = 100 * kMillisecond;
// Code that was replaced once may be again, and every sample is cut until that is noticed.
constexpr uint64_t kWatchfulPauseNs = 2 * kMillisecond;
constexpr uint32_t kWatchfulLooks = 50;
// The next sample of a leaf is likely to fall elsewhere in its row; a caller's never does.
constexpr uint64_t kLeafReachBytes = 1024;

// A small stack is copied in less time than it is walked, so the target feels that less. A walk
// repays its teaching where copies are large, or so many that one recorder could fall behind.
constexpr size_t kSmallStackBytes = 8 << 10;
constexpr uint64_t kRepayingBytesPerSecond = 2 << 20;
constexpr uint32_t kRepayingCopiesPerSecond = 10'000;
// Of a stack so large that a handful of copies cost more than the teaching.
constexpr size_t kDeepStackBytes = 32 << 10;
constexpr uint32_t kDeepCopies = 6;
// Frames smaller than this are copied faster than they are walked. Their copies count for less, as
// all that a walk then spares is room in the ring.
constexpr size_t kSmallFrameBytes = 64;
constexpr size_t kSmallFramesDiscount = 8;

bool would_repay(UploadState& upload, const PlacedEvent& event, size_t frames, Ending ending) {
    const size_t bytes = event.stack.copy->bytes.size();
    const bool has_small_frames = bytes < frames * kSmallFrameBytes;
    if (event.measured.time_ns - upload.window_start_ns > kSecond) {
        upload.window_start_ns = event.measured.time_ns;
        upload.copies = 0;
        upload.copied_bytes = 0;
    }
    if (bytes > kSmallStackBytes) {
        upload.copied_bytes += has_small_frames ? bytes / kSmallFramesDiscount : bytes;
    }
    const bool is_deep =
        bytes > kDeepStackBytes && !has_small_frames && upload.copies >= kDeepCopies;
    return is_deep || event.measured.type->has_few_stacks || ending == Ending::kStackNotCopied ||
           ++upload.copies >= kRepayingCopiesPerSecond ||
           upload.copied_bytes >= kRepayingBytesPerSecond;
}

}  // namespace

RuleUploader::RuleUploader(UnwindMode mode, KernelWalker* kernel, uint64_t start_ns)
    : mode_(kernel ? mode : UnwindMode::kRecorder),
      kernel_(kernel),
      next_look_ns_(mode_ == UnwindMode::kAuto ? start_ns + kFirstLookNs : 0),
      pause_ns_(mode_ == UnwindMode::kKernel ? kShortestPauseNs : kLongestPauseNs) {}

void RuleUploader::learn_from(const PlacedEvent& event, const Arch& arch,
                              std::span<const UserFrame> frames, Ending ending) {
    const Process& process = *event.process;
    if (mode_ == UnwindMode::kRecorder || !arch.simplify || process.ended_ns != kForever) {
        return;
    }
    UploadState& upload = state_of(process).upload;
    upload.wants_kernel_walk = upload.wants_kernel_walk || mode_ == UnwindMode::kKernel ||
                               would_repay(upload, event, frames.size(), ending);
    if (!upload.wants_kernel_walk) {
        return;
    }
    if (upload.rules_key == 0) {
        upload.rules_key = ++last_key_;
        if (!publish(kernel_, process)) {
            upload = {.last_stale_key = upload.last_stale_key};
            return;
        }
        hurry();
    }

    bool is_news = false;
    uint64_t previous = 0;
    for (const UserFrame& frame : frames) {
        if (frame.address != std::exchange(previous, frame.address)) {
            is_news |= teach(upload.rules_key, arch, frame, &frame == frames.data());
        }
    }
    // Until it is taught to the end, a stack that does not fit in a copy comes out incomplete.
    if (is_news && ending == Ending::kStackNotCopied) {
        hurry();
    }
}

bool RuleUploader::teach(uint32_t rules_key, const Arch& arch, const UserFrame& frame,
                         bool is_leaf) {
    const Mapping& mapping = *frame.mapping;
    if (!frame.span.holds_for_any_sample || mapping.until_ns != kForever) {
        return false;
    }
    const uint64_t reach = is_leaf ? kLeafReachBytes : 0;
    const uint64_t in_block = frame.address % KernelWalker::kBlockBytes;
    const uint64_t before =
        std::min({uint64_t{frame.span.bytes_before}, frame.address - mapping.start,
                  std::max<uint64_t>(reach + in_block, 1)});
    const uint64_t after =
        std::min<uint64_t>({frame.span.bytes_after, mapping.end - frame.address - 1,
                            reach + KernelWalker::kBlockBytes - 1 - in_block});
    return kernel_->teach(rules_key, frame.address - before, frame.address + after,
                          arch.simplify(*frame.span.rule));
}

void RuleUploader::retract(Process& process) {
    UploadState& upload = state_of(process).upload;
    if (upload.rules_key != 0) {
        upload.last_stale_key = std::exchange(upload.rules_key, 0);
        process.keeps_past_for_counts = true;
        publish(kernel_, process);
        watchful_looks_ = mode_ == UnwindMode::kKernel ? kWatchfulLooks : 0;
    }
}

void RuleUploader::on_new_code() {
    if (mode_ == UnwindMode::kKernel) {
        hurry();
    }
}

void RuleUploader::hurry() {
    pause_ns_ = kShortestPauseNs;
    next_look_ns_ = 0;
}

uint64_t RuleUploader::next_look_ns(uint64_t now_ns) {
    if (now_ns >= next_look_ns_ && watchful_looks_ != 0) {
        --watchful_looks_;
        next_look_ns_ = now_ns + kWatchfulPauseNs;
    } else if (now_ns >= next_look_ns_) {
        next_look_ns_ = now_ns + pause_ns_;
        pause_ns_ = std::min(pause_ns_ * 3 / 2, kLongestPauseNs);
    }
    return next_look_ns_;
}

}  // namespace erecord
