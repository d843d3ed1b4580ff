#include "report/symbols/module_user.h"

#include <algorithm>
#include <map>

#include "format/base/text.h"
#include "format/capture/imported.h"

namespace ereport {
namespace {

using ecap::Segment;

constexpr size_t kMostFileNames = 256;

// By node: a process whose stack has it, or 0.
std::vector<uint32_t> processes_of_nodes(const Segment& segment) {
    std::vector<uint32_t> processes(segment.nodes.size());
    segment.for_each_row([&](const Segment::Sample& row) {
        processes[row.user_stack] = processes[row.kernel_stack] =
            segment.threads[row.thread].process;
    });
    for (size_t id = processes.size() - 1; id > 0; --id) {
        uint32_t& parent = processes[segment.nodes[id].parent];
        parent = parent != 0 ? parent : processes[id];
    }
    return processes;
}

ModuleUser describe(const Segment& segment, const Segment::Process& process) {
    const ecap::Origin& origin = segment.origin;
    return {.is_known = true,
            .recording_id = segment.recording_id,
            .serial = process.serial,
            .pid = process.pid,
            .name = process.name,
            .executable = segment.modules[process.executable].path,
            .container_id = process.container_id,
            .host = origin.host_name,
            .kernel_release = origin.kernel_release,
            .launched_unix_ns = origin.target.starts_with("command ") ? origin.start_unix_ns : 0,
            .is_redacted = origin.redacted,
            .is_imported = is_imported(origin)};
}

void add_name(const Segment& segment, uint32_t module, std::set<std::string>& names) {
    if (module != 0 && segment.modules[module].kind == ecap::ModuleKind::kElf &&
        names.size() < kMostFileNames) {
        names.emplace(ecap::file_name_of(segment.modules[module].path));
    }
}

}  // namespace

void note_module_users(const Segment& segment, std::span<const uint32_t> place_of_module,
                       std::vector<ModuleUser>& users) {
    users.resize(std::max<size_t>(users.size(), std::ranges::max(place_of_module) + 1));
    const std::vector<uint32_t> processes = processes_of_nodes(segment);
    std::map<uint32_t, ModuleUser*> jit_of_process;
    for (size_t id = 1; id < processes.size(); ++id) {
        if (processes[id] == 0) {
            continue;
        }
        const Segment::Node& node = segment.nodes[id];
        const Segment::Frame& frame = segment.frames[node.frame];
        ModuleUser& user = users[place_of_module[frame.module]];
        if (!user.is_known) {
            user = describe(segment, segment.processes[processes[id]]);
        }
        if (is_jit_code(segment.modules[frame.module])) {
            user.pages.insert(frame.address - frame.address % ModuleUser::kPageBytes);
            add_name(segment, segment.frames[segment.nodes[node.parent].frame].module,
                     user.callers);
            jit_of_process[processes[id]] = &user;
        }
    }
    for (size_t id = 1; id < processes.size() && !jit_of_process.empty(); ++id) {
        if (const auto jit = jit_of_process.find(processes[id]); jit != jit_of_process.end()) {
            add_name(segment, segment.frames[segment.nodes[id].frame].module,
                     jit->second->neighbours);
        }
    }
}

}  // namespace ereport
