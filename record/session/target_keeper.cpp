#include "record/session/target_keeper.h"

#include <fmt/format.h>

#include <cerrno>
#include <utility>

#include "format/base/error.h"
#include "record/session/running_targets.h"
#include "record/system/files.h"
#include "record/system/proc/cgroups.h"
#include "record/system/proc/procfs.h"

namespace erecord {
namespace {

// To get away, a process needs a new ancestor born during each look.
constexpr int kMostLooks = 4;

}  // namespace

bool TargetKeeper::look() {
    if (!targets_.has_running_children && !targets_.name) {
        return false;
    }
    std::vector<Sighting> found =
        find_families(pipeline_.processes().live_targets(), targets_.name);
    if (!backend_.bpf && !targets_.name) {
        leave_out_forbidden(found);
    }
    running_ = found.size();
    // In this order, a child whose birth the pipeline follows is sampled too.
    backend_.events->follow(found);
    const bool is_new_to_source = backend_.source->follow(found);
    return pipeline_.take_up(found) || is_new_to_source;
}

// A timer on a thread takes the same right as its mappings do.
void TargetKeeper::leave_out_forbidden(std::vector<Sighting>& processes) {
    std::erase_if(processes, [this](const Sighting& process) {
        const bool is_forbidden = !read_file(proc_path(process.pid, "maps"), 1) && errno == EACCES;
        if (is_forbidden) {
            forbidden_.insert(process.pid);
        }
        return is_forbidden;
    });
}

// The kernel follows the forks of those that it has been told of. One that was born between a look
// and that moment is found by the next look.
void TargetKeeper::take_up_latecomers() {
    for (int looks = 0; looks < kMostLooks && look(); ++looks) {
    }
}

void TargetKeeper::take_up_members() {
    const auto is_member = targets_.membership();
    std::vector<Sighting> members;
    for (const uint32_t number : is_member ? list_numbers("/proc") : std::vector<uint32_t>()) {
        const Sighting process{pid_of_number(number), now_ns()};
        const std::optional<ProcessStatus> status = read_status(process.pid);
        if (status && status->pid == number && status->resident_bytes != 0 &&
            is_member(process.pid)) {
            members.push_back(process);
        }
    }
    pipeline_.take_up(members);
}

void TargetKeeper::follow_cgroup() {
    if (reopen_if_remade(targets_.cgroup, targets_.cgroup_folder)) {
        has_new_cgroup_ = is_behind_cgroup_ = true;
    }
    if (!is_behind_cgroup_) {
        return;
    }
    try {
        backend_.source->follow_new_cgroup();
        is_behind_cgroup_ = false;
        if (sampling_.has_probes()) {
            take_up_members();
        }
    } catch (const ecap::Error& error) {
        // A service that keeps failing may have lost this cgroup too. The next is worth waiting
        // for.
        cgroup_failure_ =
            fmt::format("{}, so a restarted target went unsampled for a time", error.what());
    }
}

void TargetKeeper::keep_up() {
    if (targets_.cgroup) {
        follow_cgroup();
    }
    if (renamed_targets_ != pipeline_.processes().renamed_targets()) {
        renamed_targets_ = pipeline_.processes().renamed_targets();
        take_up_latecomers();
    }
    if (!backend_.bpf) {
        make_up_for_gaps();
    }
}

// Without BPF only events tell of a new name or child.
void TargetKeeper::make_up_for_gaps() {
    const bool had_gap = std::exchange(gaps_, pipeline_.gaps()) != pipeline_.gaps();
    // Twice, as a child that is born just after a gap is in doubt too.
    if (!std::exchange(had_gap_, had_gap) && !had_gap) {
        return;
    }
    if (targets_.name) {
        look();
    } else if (!targets_.pids.empty()) {
        // They have inherited any events that are on threads.
        const bool leaves_out_older = !targets_.has_running_children && !targets_.is_command;
        pipeline_.take_up(
            find_families(pipeline_.processes().live_targets(), nullptr,
                          leaves_out_older ? std::optional(start_ns_) : std::nullopt));
    }
}

void TargetKeeper::add_warnings(std::vector<std::string>& warnings) const {
    if (targets_.descendants_left_out != 0) {
        warnings.push_back(targets_.describe_left_out());
    }
    if (!forbidden_.empty()) {
        warnings.push_back(fmt::format(
            "no permission to sample {} of the running descendants; run as root to record them",
            forbidden_.size()));
    }
    if (has_new_cgroup_) {
        warnings.emplace_back(
            "the cgroup was made anew, as by a restart; up to a second of each new start is "
            "missing");
    }
    if (!cgroup_failure_.empty()) {
        warnings.push_back(cgroup_failure_);
    }
}

}  // namespace erecord
