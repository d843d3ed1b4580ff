#include "record/session/targets.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/base/unique_fd.h"
#include "record/session/cgroup_search.h"
#include "record/session/running_targets.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/proc/cgroups.h"
#include "record/system/proc/procfs.h"

namespace erecord {
namespace {

void add_running_process(uint32_t pid, Targets& targets) {
    const std::string status = read_file(proc_path(pid, "status")).value_or("");
    const ecap::UniqueFd pidfd = open_pidfd(pid);
    const int error = errno;
    const uint64_t group = to_number(field_of(status, "Tgid:"));
    if (!pidfd && group != 0 && group != pid) {
        throw ecap::Error(
            fmt::format("-p: {} is a thread of process {}", pid, group),
            fmt::format("record it with -p {}, then use `ereport --tid {}`", group, pid));
    }
    if (!pidfd && error != ESRCH) {
        throw ecap::system_error(fmt::format("-p: cannot watch process {}", pid), error,
                                 "-p needs Linux 5.3 or later");
    }
    const bool is_zombie =
        field_of(status, "State:").starts_with('Z') && to_number(field_of(status, "Threads:")) <= 1;
    if (!pidfd || is_zombie) {
        throw ecap::Error(fmt::format("-p: no such process: {}", pid),
                          "it may have exited; `pgrep NAME` gives a running program's pid, and "
                          "--name NAME needs none");
    }
    if (!read_file(proc_path(pid, "maps"), 1)) {
        throw ecap::system_error(fmt::format("-p: cannot read the mappings of process {}", pid),
                                 errno, "run as root (sudo erecord ...)");
    }
    targets.pids.push_back(pid);
    targets.running.push_back({pid, now_ns()});
}

void add_running_processes(const Options& options, Targets& targets) {
    for (const uint32_t pid : options.pids) {
        if (std::ranges::count(targets.pids, pid) == 0) {
            add_running_process(pid, targets);
        }
    }
    targets.has_running_children = options.children;
    targets.descendants_left_out = options.children ? 0 : count_descendants(targets.running);
    targets.description = fmt::format("pid {}{}", fmt::join(targets.pids, ","),
                                      options.children ? " with descendants" : "");
}

// The description opens with "cgroup", by which redaction knows to remove the rest.
void add_cgroup(const std::string& path, Targets& targets) {
    targets.cgroup = open_cgroup(path);
    targets.cgroup_folder = link_target(fmt::format("/proc/self/fd/{}", targets.cgroup.get()));
    targets.description = "cgroup " + cgroup_path(targets.cgroup.get());
}

void add_unit_or_container(const Options& options, Targets& targets) {
    const std::string& root = cgroup_mount_point();
    if (root.empty()) {
        throw ecap::Error(
            fmt::format("{} needs cgroup v2, which is not mounted", options.target_flags().front()),
            "record its main process with -p PID --children");
    }
    const FoundCgroup found = options.unit.empty() ? find_container(root, options.container)
                                                   : find_unit(root, options.unit);
    add_cgroup(root + found.path, targets);
    targets.description += fmt::format(" ({})", found.owner);
}

}  // namespace

Targets Targets::resolve(const Options& options, uint32_t command_pid) {
    Targets targets;
    if (options.whole_machine) {
        targets.is_whole_machine = true;
        targets.description = "whole machine";
    } else if (!options.cgroup.empty()) {
        add_cgroup(options.cgroup, targets);
    } else if (!options.unit.empty() || !options.container.empty()) {
        add_unit_or_container(options, targets);
    } else if (options.name) {
        targets.name = &*options.name;
        targets.description = "name " + options.name->text();
    } else if (!options.pids.empty()) {
        add_running_processes(options, targets);
    } else {
        targets.pids = {command_pid};
        targets.is_command = true;
        targets.description =
            fmt::format("command {}", ecap::file_name_of(options.command.front()));
    }
    return targets;
}

std::string Targets::describe_left_out() const {
    return descendants_left_out == 1
               ? "1 running descendant is left out; add --children to record it"
               : fmt::format("{} running descendants are left out; add --children to record them",
                             descendants_left_out);
}

std::function<bool(uint32_t pid)> Targets::membership() const {
    if (is_whole_machine) {
        return [](uint32_t) { return true; };
    }
    if (!cgroup) {
        return nullptr;
    }
    return [path = cgroup_path(cgroup.get())](uint32_t pid) {
        const auto text = read_file(proc_path(pid, "cgroup"));
        // One that has already gone may have been a target; only its samples will tell.
        return !text || path == "/" ||
               (std::string(field_of(*text, "0::")) + "/").starts_with(path + "/");
    };
}

}  // namespace erecord
