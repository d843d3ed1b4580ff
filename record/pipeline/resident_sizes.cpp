#include "record/pipeline/resident_sizes.h"

#include <algorithm>
#include <vector>

#include "record/stack/resolver.h"

namespace erecord {
namespace {

// A reading takes as long as a few samples. A process that has had no event has hardly changed.
constexpr size_t kMostActive = 64;
constexpr size_t kMostIdle = 8;

// Of either kind, those that have waited longest.
std::vector<std::shared_ptr<Process>> choose(const ProcessTable& processes) {
    std::vector<std::shared_ptr<Process>> all = processes.live_processes();
    // Until its exec, the command is only a copy of the recorder.
    std::erase_if(all, [](const auto& process) { return !process->executable; });
    std::ranges::sort(all, {}, &Process::measured_ns);
    size_t active = 0;
    size_t idle = 0;
    std::erase_if(all, [&](const auto& process) {
        return process->has_run ? ++active > kMostActive : ++idle > kMostIdle;
    });
    return all;
}

}  // namespace

void ResidentSizes::read(const ProcessTable& processes, Host& host, Aggregator& aggregator) {
    std::erase_if(written_, [&](const auto& entry) {
        const bool has_ended = entry.second.process->ended_ns != kForever;
        if (has_ended) {
            aggregator.add_resident(entry.second.row, 0);
        }
        return has_ended;
    });
    for (const std::shared_ptr<Process>& process : choose(processes)) {
        process->measured_ns = host.now_ns();
        process->has_run = false;
        const std::optional<ProcessStatus> status = host.status(process->pid);
        if (!status || !status->started_by(process->seen_ns) || status->resident_bytes == 0) {
            continue;
        }
        if (!process->cgroup) {
            process->cgroup = host.cgroup(process->pid, 0);
        }
        if (const uint32_t row = aggregator.process_row(describe_process(*process, status->name))) {
            const Written before =
                std::exchange(written_[process->serial], {process, row, status->resident_bytes});
            if (before.row != 0 && before.row != row) {
                aggregator.add_resident(before.row, 0);
            }
            if (before.row != row || before.bytes != status->resident_bytes) {
                aggregator.add_resident(row, status->resident_bytes);
            }
        }
    }
}

}  // namespace erecord
