#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "record/source/live_source.h"
#include "record/source/perf/target_time.h"

namespace erecord {

// Reads the targets' CPU time as often as that is cheap, for SampleBooks to compare with.
class SampleAudit {
public:
    enum class Occasion {
        // Threads have ended. Once their process has, nothing may tell its time.
        kThreadsEnded,
        kPeriodEnds,
        // So that a loss is booked in the file that lacks the samples.
        kSegmentEnds,
        kStartOrStop,
    };

    // `scope` must outlive it.
    SampleAudit(const Scope& scope, bool samples_all_cpus)
        : has_family_(scope.name || !scope.pids.empty()),
          samples_all_cpus_(samples_all_cpus),
          time_(scope) {}

    // So that one which ends, and is not waited for, is read too.
    void on_sample(uint32_t pid, uint64_t time_ns) {
        if (has_family_) {
            sampled_[pid] = time_ns;
        }
    }
    // Empty where it is too soon, or nothing could be read.
    std::optional<CpuTimeReading> read(Occasion occasion, const TargetList& targets,
                                       const std::vector<int>& cpus);

private:
    uint64_t least_pause_ns(Occasion occasion) const;

    bool has_family_;
    bool samples_all_cpus_;
    TargetTime time_;
    std::map<uint32_t, uint64_t> sampled_;
    uint64_t read_ns_ = 0;
    uint64_t cost_ns_ = 0;
};

}  // namespace erecord
