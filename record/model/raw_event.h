#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "record/model/ending.h"
#include "record/model/measurement.h"
#include "record/model/stack_copy.h"

namespace erecord {

inline constexpr size_t kMostKernelFrames = 127;

// How a source that has no unwind rules came by a stack's addresses.
enum class Chain : uint8_t {
    kNone,
    // The sampled instruction, and then return addresses.
    kFramePointers,
    // The sampled instruction, and then calls.
    kCalls,
};

// As much of a stack as the source could take. Each list is leaf first.
struct RawStack {
    std::span<const uint64_t> kernel_frames;
    // Frames.Flag of capture.proto, for the first of those.
    uint32_t kernel_leaf_flags = 0;
    // Those that the kernel walked, ready to look up, and how that ended unless a copy follows.
    std::span<const uint64_t> user_frames;
    Ending ending = Ending::kComplete;
    // The key of the rules that it walked by, or 0.
    uint32_t rules_key = 0;
    const StackCopy* copy = nullptr;
    bool is_32_bit = false;
    // With one, `user_frames` are as it has them, and `ending` holds unless they reach the root.
    Chain chain = Chain::kNone;
    // For a chain of frame pointers; 0 where it is not known.
    uint64_t link_register = 0;

    // Only record/stack/labels/ can read them. Empty where the source did not look for any.
    std::span<const uint64_t> label_words;

    // The source knew the process to have an interpreter, whether or not this thread was in it.
    bool was_interpreter_walked = false;
    // The serial of the WalkPlan that it went by, where it cannot tell that plan to be outdated.
    uint64_t plan_serial = 0;
    // Only that runtime's folder can read them.
    std::span<const uint64_t> interpreter_words;
    Ending interpreter_ending = Ending::kComplete;
    // Pieces of the process's memory as it was then, which name code that is new. Each is a word,
    // with its size in bytes over 48 bits of address, and then its bytes in whole words.
    std::span<const uint64_t> memory_words;
    // It woke the recorder for new code, and no more will until this time. Otherwise 0.
    uint64_t quiet_until_ns = 0;
};

// An event as a source yields it. It points into the source's buffers, for the length of one call.
struct RawEvent {
    // The names are empty where the source does not know them.
    Measurement measured;
    uint32_t pid = 0;
    std::string_view process_name;
    bool is_kernel_thread = false;
    // The kernel's own identity for the program. Each is 0 where the source does not know it.
    uint64_t start_time = 0;
    uint32_t exec_id = 0;
    uint64_t cgroup_id = 0;

    RawStack stack;
    // Set where RawCounts may follow for the same stack. Without a copy, they do until the segment
    // ends.
    std::optional<uint64_t> stack_id;
    // It has begun and not ended. Its measurements come as RawCounts, perhaps in later segments.
    bool is_unfinished = false;
};

// More events under a stack that a RawEvent has defined, or is about to.
struct RawCount {
    Measurement measured;
    uint64_t stack_id = 0;
    // Their own stacks were not taken, so the ID only tells the process.
    bool lacks_stack = false;
};

}  // namespace erecord
