#include "record/source/perf/target_threads.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "format/base/error.h"
#include "format/base/shortage.h"
#include "record/source/perf/perf_events.h"
#include "record/system/files.h"
#include "record/system/proc/procfs.h"
#include "record/system/reserves.h"

namespace erecord {
namespace {

std::vector<int> threads_of(uint32_t pid) {
    const std::vector<uint32_t> threads = list_numbers(proc_path(pid, "task"));
    return threads.size() <= 1 ? std::vector{static_cast<int>(pid)}
                               : std::vector<int>(threads.begin(), threads.end());
}

// Before the first is opened, as each one interrupts its thread and takes the kernel's memory.
void check_descriptors(size_t threads, const Cpus& cpus) {
    const size_t needed = threads * (cpus.online().size() + cpus.sampled().size());
    if (const size_t left = free_descriptors(); threads > 1 && needed > left) {
        throw ecap::Error(
            fmt::format("without the right to sample whole CPUs, {} threads on {} CPUs take {} "
                        "descriptors, and only {} are left",
                        threads, cpus.online().size(), needed, left),
            fmt::format("{}, or {}", ecap::cure_for_shortage(EMFILE), kCureForThreadEvents));
    }
}

}  // namespace

std::vector<int> threads_to_follow(const Scope& scope, const Cpus& cpus) {
    if (scope.pids.empty() ||
        (!scope.is_command && may_sample(kEveryTask, cpus.online().front()))) {
        return {kEveryTask};
    }
    std::vector<int> tids;
    for (const uint32_t pid : scope.pids) {
        std::ranges::copy(threads_of(pid), std::back_inserter(tids));
    }
    check_descriptors(tids.size(), cpus);
    return tids;
}

std::vector<int> add_threads_of(const std::vector<Sighting>& processes, std::vector<int>& tids) {
    const std::set<int> known(tids.begin(), tids.end());
    std::vector<int> added;
    for (const Sighting& process : processes) {
        std::ranges::copy_if(threads_of(process.pid), std::back_inserter(added),
                             [&](int tid) { return !known.contains(tid); });
    }
    tids.insert(tids.end(), added.begin(), added.end());
    return added;
}

}  // namespace erecord
