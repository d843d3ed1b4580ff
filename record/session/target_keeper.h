#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "record/pipeline/pipeline.h"
#include "record/session/backend.h"
#include "record/session/targets.h"
#include "record/system/clock.h"

namespace erecord {

// Brings in the targets that no event announces: processes that already run, and the new cgroup of
// a service that has restarted. The references must outlive it, and its methods throw Error.
class TargetKeeper {
public:
    TargetKeeper(const SamplingSettings& sampling, const Targets& targets, Backend& backend,
                 Pipeline& pipeline)
        : sampling_(sampling), targets_(targets), backend_(backend), pipeline_(pipeline) {}

    // Around the start of sampling.
    void take_up_running() { look(); }
    void take_up_latecomers();
    // Those of a cgroup or of the machine, which otherwise wait for their first event.
    void take_up_members();
    // About once a second, after the samples have been drained.
    void keep_up();

    // At the start, how many processes were found to be running.
    size_t running() const { return running_; }
    void add_warnings(std::vector<std::string>& warnings) const;

private:
    // Says whether it found any that was new.
    bool look();
    void follow_cgroup();
    void make_up_for_gaps();
    void leave_out_forbidden(std::vector<Sighting>& processes);

    const SamplingSettings& sampling_;
    const Targets& targets_;
    Backend& backend_;
    Pipeline& pipeline_;
    size_t running_ = 0;
    std::set<uint32_t> forbidden_;
    uint64_t start_ns_ = now_ns();
    uint64_t gaps_ = 0;
    // In the second before.
    bool had_gap_ = false;
    uint64_t renamed_targets_ = 0;
    bool has_new_cgroup_ = false;
    // The source has yet to take it.
    bool is_behind_cgroup_ = false;
    std::string cgroup_failure_;
};

}  // namespace erecord
