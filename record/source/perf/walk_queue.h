#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace erecord {

// Why a tick has no second stack.
enum class Miss : uint8_t {
    kNone,
    // The reader did not get the CPU at once, or the thread went on elsewhere.
    kRanOn,
    kUnreadable,
    kNoThreadPointer,
    // The walk took too long, too many did, or the main thread is behind.
    kTooSlow,
};
inline constexpr size_t kMissKinds = static_cast<size_t>(Miss::kTooSlow) + 1;

// What a reader made of one tick.
struct TickWalk {
    uint64_t time_ns = 0;
    uint64_t plan_serial = 0;
    // How many samples the tick counts as. 0 leaves it out.
    uint32_t count = 0;
    Miss miss = Miss::kNone;
    // These are as in a sample_header.
    uint8_t flags = 0;
    uint8_t ending = 0;
    std::span<const uint64_t> interpreter_words;
    std::span<const uint64_t> memory_words;
    // The native stack beyond a part of it that is the interpreter's own, if it has one.
    std::span<const uint64_t> root_words;
    uint64_t gap_address = 0;
    uint64_t gap_end = 0;
};

// Carries walks from a CPU's reader, which must not allocate, to the main thread.
class WalkQueue {
public:
    WalkQueue(size_t most_walks, size_t most_words);

    // Each says that all ticks up to that one are dealt with. False where it had no room.
    bool push(const TickWalk& walk);
    void pass(uint64_t time_ns);
    // It is for the pushing thread to ask.
    bool is_filling() const { return is_filling_; }

    // For ticks in the order of their times. It waits a little for one that is new. The result
    // lasts until the next call, and is null where the reader has said nothing of it.
    const TickWalk* take(uint64_t time_ns);

private:
    struct Batch {
        std::vector<TickWalk> walks;
        std::vector<uint64_t> words;
    };

    const TickWalk* find_taken(uint64_t time_ns);

    std::mutex mutex_;
    std::condition_variable progress_;
    Batch pushed_;
    uint64_t done_until_ns_ = 0;

    bool is_filling_ = false;
    Batch taken_;
    size_t next_ = 0;
};

}  // namespace erecord
