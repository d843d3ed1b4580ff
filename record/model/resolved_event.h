#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/base/runtime_use.h"
#include "record/model/ending.h"
#include "record/model/frame.h"
#include "record/model/measurement.h"
#include "record/model/process_facts.h"

namespace erecord {

// What a capture says of a program.
struct ProcessDescription {
    uint32_t pid = 0;
    uint64_t serial = 0;
    std::string_view name;
    bool is_kernel_thread = false;
    const CodeModule* executable = nullptr;
    uint64_t cgroup_id = 0;
    const Cgroup* cgroup = nullptr;
    // Each argument ends in a zero byte.
    std::shared_ptr<const std::string> command_line;
    std::span<const ecap::RuntimeUse> runtimes;
};

// An event with its finished stacks, each leaf first. It lasts until the next one is resolved.
struct ResolvedEvent {
    Measurement measured;
    ProcessDescription process;
    std::span<const Frame> user_frames;
    std::span<const Frame> interpreter_frames;
    std::span<const Frame> kernel_frames;
    Ending ending = Ending::kComplete;
    Ending interpreter_ending = Ending::kComplete;
    bool was_walked_in_kernel = false;
    // By which ResolvedCounts will refer to its stacks. They count from 0 in each segment.
    std::optional<uint32_t> stack_number;
    // It adds no row of its own.
    bool is_unfinished = false;
    // Those of its request, in the order in which their keys were asked for.
    std::span<const std::pair<std::string, std::string>> labels;
};

// More events under the stacks of an earlier ResolvedEvent.
struct ResolvedCount {
    Measurement measured;
    // Empty where no event has defined the stack.
    std::optional<uint32_t> stack_number;
    bool lacks_stack = false;
    // Code that has been replaced since then. The user stack is to be cut there, never guessed.
    std::vector<const CodeModule*> replaced;
};

}  // namespace erecord
