#pragma once

#include <cstdint>
#include <span>

#include "record/model/ending.h"
#include "record/model/kernel_walker.h"
#include "record/model/placed_event.h"
#include "record/process/process.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/unwinder.h"

namespace erecord {

enum class UnwindMode { kAuto, kKernel, kRecorder };

// Chooses the processes whose stacks the kernel walks, and teaches it their rules.
class RuleUploader {
public:
    // `kernel` is null where the source cannot walk stacks.
    RuleUploader(UnwindMode mode, KernelWalker* kernel, uint64_t start_ns);

    // `frames` are those that the recorder found in the event's copy.
    void learn_from(const PlacedEvent& event, const Arch& arch, std::span<const UserFrame> frames,
                    Ending ending);

    // Sends the process back to copying: its rules may be those of code that is gone.
    void retract(Process& process);
    void on_new_code();

    // When to look at the ring again. BPF does not wake us for a miss, so we look often while
    // there is much to teach, and then less and less.
    uint64_t next_look_ns(uint64_t now_ns);

private:
    bool teach(uint32_t rules_key, const Arch& arch, const UserFrame& frame, bool is_leaf);
    void hurry();

    UnwindMode mode_;
    KernelWalker* kernel_;
    uint32_t last_key_ = 0;
    uint64_t next_look_ns_;
    uint64_t pause_ns_;
    uint32_t watchful_looks_ = 0;
};

}  // namespace erecord
