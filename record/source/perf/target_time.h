#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "record/model/process_facts.h"
#include "record/source/perf/cpu_time.h"
#include "record/source/perf/family_time.h"
#include "record/source/sampling_settings.h"

namespace erecord {

// The CPU time that any kind of target has used on the sampled CPUs. In doubt it counts less.
class TargetTime {
public:
    // `scope` must outlive it.
    explicit TargetTime(const Scope& scope) : scope_(scope), family_(scope) {}

    // As FamilyTime::read. `cpus` is sorted.
    std::optional<CpuTimeReading> read(const std::vector<Sighting>& targets,
                                       const std::vector<int>& cpus, bool are_all_cpus);

private:
    struct CpuRow {
        CpuTime busy;
        uint64_t idle_ns = 0;
    };
    struct Machine {
        CpuTimeReading on_sampled;
        // At the most.
        uint64_t elsewhere_ns = 0;
    };

    std::optional<Machine> read_machine(const std::vector<int>& cpus);
    std::optional<CpuTimeReading> read_cgroup();

    const Scope& scope_;
    FamilyTime family_;
    std::optional<CpuTime> cgroup_;
    std::map<int, CpuRow> cpu_rows_;
    uint64_t rows_read_ns_ = 0;
    // Of readings of the machine that no reading of the targets has followed.
    uint64_t elsewhere_ns_ = 0;
};

}  // namespace erecord
