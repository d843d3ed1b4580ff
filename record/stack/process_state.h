#pragma once

#include <memory>
#include <set>
#include <vector>

#include "record/model/kernel_walker.h"
#include "record/process/binary.h"
#include "record/process/process.h"
#include "record/stack/labels/request_labels.h"
#include "record/stack/lock_places.h"
#include "record/stack/runtime/runtime.h"

namespace erecord {

// What the RuleUploader knows of a process.
struct UploadState {
    // The tag of its rules in the kernel; 0 while it is copied.
    uint32_t rules_key = 0;
    // Walks under this key and earlier ones may have used rules of code that was since replaced.
    uint32_t last_stale_key = 0;
    bool wants_kernel_walk = false;
    // Copied samples, and the bytes of the large ones, lately.
    uint64_t window_start_ns = 0;
    uint32_t copies = 0;
    uint64_t copied_bytes = 0;

    bool may_be_stale(uint32_t key) const { return key != 0 && key <= last_stale_key; }
};

struct LoadedRuntime {
    const Runtime* runtime = nullptr;
    std::shared_ptr<Binary> binary;
    std::shared_ptr<const Build> build;
    uint64_t load_bias = 0;
    uint64_t family = 0;
    std::unique_ptr<Instance> instance;
    bool is_in_program = false;
};

// What the stack stage keeps about a process.
struct ProcessState final : ProcessAttachment {
    UploadState upload;
    // Whether the kernel has been told that it has code without a file.
    bool is_known_to_jit = false;
    // And whether that a runtime's BPF half is to see its events.
    bool is_known_to_have_stage = false;

    std::vector<LoadedRuntime> runtimes;
    // What the capture says of them, and of those that cannot be read.
    std::vector<ecap::RuntimeUse> uses;
    // Its events before this were walked for an interpreter that it has unloaded.
    uint64_t unloaded_ns = 0;
    // Its interpreter has had frames where no loop was recognised.
    bool may_hide_loops = false;
    // Files that could not be read when they were mapped. One of them may hold a runtime.
    std::set<const Binary*> unexamined;

    // Each is empty unless the recording asks for it.
    LabelState labels;
    LockPlaces locks;

    // It is added where it is new.
    ecap::RuntimeUse& use_of(const Runtime& runtime);
    // Null where it has none.
    const LoadedRuntime* interpreter() const;
};

inline ProcessState& state_of(const Process& process) {
    if (!process.attachment) {
        process.attachment = std::make_unique<ProcessState>();
    }
    return static_cast<ProcessState&>(*process.attachment);
}

// Tells the source all of that. False where it does not follow the process, or `walker` is null.
bool publish(SourceWalker* walker, const Process& process);

}  // namespace erecord
