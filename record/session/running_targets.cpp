#include "record/session/running_targets.h"

#include <algorithm>
#include <set>

#include "record/system/clock.h"
#include "record/system/proc/process_tree.h"
#include "record/system/proc/procfs.h"

namespace erecord {

std::vector<Sighting> find_families(const std::vector<Sighting>& known, const NamePattern* name,
                                    std::optional<uint64_t> since_ns) {
    std::vector<ProcessStatus> roots = statuses_of(known);
    const ProcessTree tree;
    for (const auto& [status, its_name] : tree.entries()) {
        if (name && name->matches(its_name) && !status.is_kernel_thread && !tree.is_ours(status)) {
            roots.push_back(status);
        }
    }
    std::vector<Sighting> found;
    std::set<uint32_t> kept;
    for (const ProcessStatus& root : roots) {
        kept.insert(root.pid);
    }
    // Parents come before their children.
    for (const ProcessStatus& listed : tree.families_of(roots)) {
        if (since_ns && !kept.contains(listed.pid) &&
            (listed.started_by(*since_ns) || !kept.contains(listed.parent_pid))) {
            continue;
        }
        kept.insert(listed.pid);
        // The list took a while, and the number may have passed to another since.
        const Sighting process{pid_of_number(listed.pid), now_ns()};
        const std::optional<ProcessStatus> status = read_status(process.pid);
        if (status && status->pid == listed.pid && status->start_ns == listed.start_ns &&
            status->live_threads > 0) {
            found.push_back(process);
        }
    }
    return found;
}

size_t count_descendants(const std::vector<Sighting>& processes) {
    std::set<uint32_t> named;
    for (const Sighting& process : processes) {
        named.insert(process.pid);
    }
    return std::ranges::count_if(find_families(processes, nullptr),
                                 [&](const Sighting& found) { return !named.contains(found.pid); });
}

}  // namespace erecord
