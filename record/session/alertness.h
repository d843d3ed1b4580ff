#pragma once

#include <algorithm>
#include <cstdint>

#include "record/source/perf/nap_schedule.h"
#include "record/system/clock.h"

namespace erecord {

// Whether targets are starting something that the recorder must see while it lasts. A build starts
// the same few programs over and over, and those can wait.
class Alertness {
public:
    // Totals since the recording began.
    struct News {
        uint64_t unfamiliar_files = 0;
        uint64_t notable_execs = 0;
        uint64_t processes = 0;
    };

    explicit Alertness(bool always_minds_every_exec)
        : wary_until_ns_(always_minds_every_exec ? UINT64_MAX : 0) {}

    // Returns whether to stay alert for a moment.
    bool on_news(const News& news, uint64_t now_ns) {
        const bool has_new_file = news.unfamiliar_files != known_.unfamiliar_files;
        const bool has_notable_exec = news.notable_execs != known_.notable_execs;
        const bool has_new_process = news.processes != known_.processes;
        known_ = news;
        notable_ns_ = has_notable_exec ? now_ns : notable_ns_;
        // A familiar program has loaded something new, and may do so at its next run too.
        if (has_new_file && now_ns > notable_ns_ + NapSchedule::kAlertNs) {
            wary_until_ns_ = std::max(wary_until_ns_, now_ns + kWaryNs);
        }
        return has_new_file || has_notable_exec || (has_new_process && minds_every_exec(now_ns));
    }

    bool minds_every_exec(uint64_t now_ns) const { return now_ns < wary_until_ns_; }

private:
    static constexpr uint64_t kWaryNs = 10 * kSecond;

    News known_;
    uint64_t notable_ns_ = 0;
    uint64_t wary_until_ns_;
};

}  // namespace erecord
