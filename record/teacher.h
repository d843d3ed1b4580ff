#pragma once

#include <cstdint>
#include <span>

#include "record/kernel/sampler.h"
#include "record/options.h"
#include "record/process/process.h"
#include "record/unwind/unwinder.h"

namespace erecord {

// Tells BPF what the recorder knows of a process. False where BPF does not follow it.
bool publish(Sampler& sampler, const Process& process);

// Chooses the processes whose stacks BPF walks, and teaches it their rules.
class Teacher {
public:
    Teacher(UnwindMode mode, Sampler& sampler);

    // `frames` are those that the recorder found in a copied sample.
    void learn_from(Process& process, const RawSample& sample, std::span<const UserFrame> frames,
                    Ending ending);
    // Sends the process back to copying: its rules may be those of code that is gone.
    void retract(Process& process);
    void on_new_code();

    // When to look at the ring again. BPF does not wake us for a miss, so we look often while
    // there is much to teach, and then less and less.
    uint64_t next_look_ns(uint64_t now_ns);

private:
    void hurry();

    UnwindMode mode_;
    Sampler& sampler_;
    uint32_t last_key_ = 0;
    uint64_t next_look_ns_;
    uint64_t pause_ns_;
};

}  // namespace erecord
