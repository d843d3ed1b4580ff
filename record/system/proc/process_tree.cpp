#include "record/system/proc/process_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "record/system/files.h"
#include "record/system/proc/procfs.h"
#include "record/system/proc/stat_line.h"

namespace erecord {

ProcessTree::ProcessTree() : own_number_(to_number(link_target("/proc/self"))) {
    std::vector<uint32_t> numbers = list_numbers("/proc");
    std::ranges::sort(numbers);
    for (const uint32_t number : numbers) {
        const std::string stat = read_file(fmt::format("/proc/{}/stat", number)).value_or("");
        const StatLine line(stat);
        if (const std::optional<ProcessStatus> status = parse_status(line)) {
            entries_.push_back({*status, std::string(line.text(StatLine::kName))});
        }
    }
}

std::vector<ProcessStatus> ProcessTree::families_of(const std::vector<ProcessStatus>& roots) const {
    std::set<uint32_t> numbers;
    std::vector<ProcessStatus> found;
    for (const ProcessStatus& root : roots) {
        const auto entry = std::ranges::lower_bound(entries_, root.pid, {},
                                                    [](const Entry& of) { return of.status.pid; });
        if (entry != entries_.end() && entry->status.pid == root.pid &&
            entry->status.start_ns == root.start_ns && numbers.insert(root.pid).second) {
            found.push_back(entry->status);
        }
    }
    std::multimap<uint32_t, const ProcessStatus*> by_parent;
    for (const Entry& entry : entries_) {
        if (entry.status.pid != own_number_ && !numbers.contains(entry.status.pid)) {
            by_parent.emplace(entry.status.parent_pid, &entry.status);
        }
    }
    for (size_t next = 0; next < found.size(); ++next) {
        const ProcessStatus parent = found[next];
        while (const auto child = by_parent.extract(parent.pid)) {
            // An older one is the child of an earlier process with that number.
            if (child.mapped()->start_ns >= parent.start_ns) {
                found.push_back(*child.mapped());
            }
        }
    }
    return found;
}

}  // namespace erecord
