#pragma once

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <map>
#include <utility>

namespace erecord {

// A thread that is born while timers are being set may have inherited one, and nothing tells. So
// it gets its own as well, and of its timers on a CPU only the first to fire counts.
class DoubledTimers {
public:
    // `timer` is the id of the event, which its heirs share.
    bool is_double(uint32_t tid, int cpu, uint64_t timer) {
        return first_.try_emplace({tid, cpu}, timer).first->second != timer;
    }

    // Before their numbers go to other threads.
    void forget_ended_threads() {
        std::erase_if(first_, [](const auto& entry) {
            const auto tid = static_cast<pid_t>(entry.first.first);
            return tid <= 0 || (::kill(tid, 0) != 0 && errno == ESRCH);
        });
    }

private:
    std::map<std::pair<uint32_t, int>, uint64_t> first_;
};

}  // namespace erecord
