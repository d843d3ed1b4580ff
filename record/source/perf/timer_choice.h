#pragma once

#include <cstdint>

#include "record/source/perf/timers.h"
#include "record/system/clock.h"

namespace erecord {

// Which timers a command or -p runs, where it may have both. Those on CPUs see brief threads, and
// cost no descriptor for a thread. Those on threads leave all other processes alone.
class TimerChoice {
public:
    // Totals since the recording began.
    struct News {
        uint64_t samples = 0;
        uint64_t ended_threads = 0;
    };

    explicit TimerChoice(bool is_command) : is_command_(is_command) {}

    Timers::Kind choose(const News& news, bool has_readers, uint64_t now_ns) {
        // A thread takes half a period with it when it ends, on average.
        const uint64_t ended = news.ended_threads - before_.ended_threads;
        if (ended >= kFewestEnds && ended * kSamplesPerEnd > news.samples - before_.samples) {
            brief_until_ns_ = now_ns + kLingerNs;
        }
        if (now_ns >= before_ns_ + kSecond) {
            before_ = news;
            before_ns_ = now_ns;
        }
        // A reader preempts whoever a timer ticks on.
        return has_readers || (is_command_ && now_ns >= brief_until_ns_) ? Timers::Kind::kOnThreads
                                                                         : Timers::Kind::kOnCpus;
    }

private:
    static constexpr uint64_t kFewestEnds = 10;
    static constexpr uint64_t kSamplesPerEnd = 10;
    static constexpr uint64_t kLingerNs = 10 * kSecond;

    bool is_command_;
    News before_;
    uint64_t before_ns_ = 0;
    uint64_t brief_until_ns_ = 0;
};

}  // namespace erecord
