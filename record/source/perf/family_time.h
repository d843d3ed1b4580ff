#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "record/model/process_facts.h"
#include "record/source/perf/cpu_time.h"
#include "record/source/sampling_settings.h"

namespace erecord {

// The CPU time of processes and their descendants. That of a child which has come and gone shows
// once a target has waited for it. In doubt it counts less.
class FamilyTime {
public:
    explicit FamilyTime(const Scope& scope) : scope_(scope) {}

    // `targets` need not repeat those of earlier calls. The first call only sets the start. Empty
    // after a shortage, and the next call makes up for that.
    std::optional<CpuTimeReading> read(const std::vector<Sighting>& targets);

private:
    struct Member {
        ProcessStatus status;
        CpuTime own;
        // Of the children that it has waited for.
        CpuTime reaped;
    };
    using Members = std::map<uint32_t, Member>;

    static std::optional<Member> read_member(uint32_t pid);
    static bool is_there(uint32_t pid, const ProcessStatus& status);
    Members read_members(const std::vector<Sighting>& targets) const;
    void find_outsiders(const Members& members);
    // What of `reaped` has not been counted while those children ran.
    CpuTime settle(CpuTime reaped, Members& members, CpuTimeReading& reading);

    const Scope& scope_;
    uint64_t start_ns_ = 0;
    Members members_;
    // Descendants that are no targets, by their pids.
    std::map<uint32_t, ProcessStatus> outsiders_;
    // The recorder waits for the command.
    CpuTime reaped_by_recorder_;
    // One that is gone may reach its parent's counters only after they were read.
    CpuTime still_to_come_;
};

}  // namespace erecord
