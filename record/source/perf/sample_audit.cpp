#include "record/source/perf/sample_audit.h"

#include <algorithm>
#include <utility>

#include "record/system/clock.h"

namespace erecord {

uint64_t SampleAudit::least_pause_ns(Occasion occasion) const {
    constexpr uint64_t kTimePerCost = 500;
    switch (occasion) {
        case Occasion::kThreadsEnded:
            return std::max(kTimePerCost * cost_ns_, 100 * kMillisecond);
        case Occasion::kPeriodEnds:
            return kTimePerCost * cost_ns_;
        case Occasion::kSegmentEnds:
            return kTimePerCost / 10 * cost_ns_;
        case Occasion::kStartOrStop:
            break;
    }
    return 0;
}

std::optional<CpuTimeReading> SampleAudit::read(Occasion occasion, const TargetList& targets,
                                                const std::vector<int>& cpus) {
    if (now_ns() < read_ns_ + least_pause_ns(occasion)) {
        return std::nullopt;
    }
    const uint64_t before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    std::vector<Sighting> processes = has_family_ ? targets() : std::vector<Sighting>();
    for (const auto& [pid, time_ns] : std::exchange(sampled_, {})) {
        processes.push_back({pid, time_ns});
    }
    const std::optional<CpuTimeReading> reading = time_.read(processes, cpus, samples_all_cpus_);
    // The first lists all of /proc.
    cost_ns_ = read_ns_ != 0 ? now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns : 0;
    read_ns_ = now_ns();
    return reading;
}

}  // namespace erecord
