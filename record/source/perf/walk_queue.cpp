#include "record/source/perf/walk_queue.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "record/system/clock.h"

namespace erecord {
namespace {

// From the tick on. A reader that takes longer has been kept from its CPU.
constexpr uint64_t kPatienceNs = 10 * kMillisecond;

}  // namespace

WalkQueue::WalkQueue(size_t most_walks, size_t most_words) {
    for (Batch* batch : {&pushed_, &taken_}) {
        batch->walks.reserve(most_walks);
        batch->words.reserve(most_words);
    }
}

bool WalkQueue::push(const TickWalk& walk) {
    bool fits = false;
    {
        const std::scoped_lock lock(mutex_);
        auto& [walks, words] = pushed_;
        const auto keep = [&words = words](std::span<const uint64_t> more) {
            words.insert(words.end(), more.begin(), more.end());
            return std::span<const uint64_t>(words).last(more.size());
        };
        const size_t new_words =
            walk.interpreter_words.size() + walk.memory_words.size() + walk.root_words.size();
        fits = walks.size() < walks.capacity() && words.size() + new_words <= words.capacity();
        if (fits) {
            TickWalk& kept = walks.emplace_back(walk);
            kept.interpreter_words = keep(walk.interpreter_words);
            kept.memory_words = keep(walk.memory_words);
            kept.root_words = keep(walk.root_words);
        }
        is_filling_ = walks.size() > walks.capacity() / 4 || words.size() > words.capacity() / 4;
        done_until_ns_ = walk.time_ns;
    }
    progress_.notify_one();
    return fits;
}

void WalkQueue::pass(uint64_t time_ns) {
    {
        const std::scoped_lock lock(mutex_);
        done_until_ns_ = time_ns;
    }
    progress_.notify_one();
}

const TickWalk* WalkQueue::take(uint64_t time_ns) {
    if (const TickWalk* walk = find_taken(time_ns); walk || next_ < taken_.walks.size()) {
        return walk;
    }
    taken_.walks.clear();
    taken_.words.clear();
    next_ = 0;
    {
        // Not until a time, as in a time namespace the library's clock is another.
        const std::chrono::nanoseconds left(kPatienceNs -
                                            std::min(now_ns() - time_ns, kPatienceNs));
        std::unique_lock lock(mutex_);
        progress_.wait_for(lock, left, [&] { return done_until_ns_ >= time_ns; });
        std::swap(pushed_, taken_);
    }
    return find_taken(time_ns);
}

const TickWalk* WalkQueue::find_taken(uint64_t time_ns) {
    const std::vector<TickWalk>& walks = taken_.walks;
    while (next_ < walks.size() && walks[next_].time_ns < time_ns) {
        ++next_;
    }
    return next_ < walks.size() && walks[next_].time_ns == time_ns ? &walks[next_++] : nullptr;
}

}  // namespace erecord
