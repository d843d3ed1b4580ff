#include "record/source/perf/family_time.h"

#include <sys/resource.h>

#include <utility>

#include "record/system/files.h"
#include "record/system/proc/process_tree.h"
#include "record/system/proc/procfs.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

CpuTime time_of_own_children() {
    const auto to_ns = [](timeval time) { return time.tv_sec * kSecond + time.tv_usec * 1000; };
    rusage used{};
    ::getrusage(RUSAGE_CHILDREN, &used);
    return {to_ns(used.ru_utime), to_ns(used.ru_stime)};
}

}  // namespace

std::optional<FamilyTime::Member> FamilyTime::read_member(uint32_t pid) {
    using enum StatLine::Field;
    const std::string text = read_file(proc_path(pid, "stat")).value_or("");
    const StatLine line(text);
    // In that state, its parent is taking over its time.
    if (!line.is_valid() || line.text(kState) == "X") {
        return std::nullopt;
    }
    return Member{
        *parse_status(line), CpuTime::of_clock_ticks(line.number(kUser), line.number(kKernel)),
        CpuTime::of_clock_ticks(line.number(kChildrensUser), line.number(kChildrensKernel))};
}

bool FamilyTime::is_there(uint32_t pid, const ProcessStatus& status) {
    const std::optional<Member> now = read_member(pid);
    return now && now->status.start_ns == status.start_ns;
}

FamilyTime::Members FamilyTime::read_members(const std::vector<Sighting>& targets) const {
    Members members;
    // Also those that have ended, until they are waited for.
    for (const auto& [pid, before] : members_) {
        if (const auto now = read_member(pid);
            now && now->status.start_ns == before.status.start_ns) {
            members[pid] = *now;
        }
    }
    for (const Sighting& target : targets) {
        if (const auto now = members.contains(target.pid) ? std::nullopt : read_member(target.pid);
            now && now->status.started_by(target.time_ns)) {
            members[target.pid] = *now;
        }
    }
    return members;
}

void FamilyTime::find_outsiders(const Members& members) {
    std::vector<ProcessStatus> roots;
    for (const auto& [pid, member] : members) {
        roots.push_back(member.status);
    }
    for (const ProcessStatus& status : ProcessTree().families_of(roots)) {
        if (const uint32_t pid = pid_of_number(status.pid); !members.contains(pid)) {
            outsiders_[pid] = status;
        }
    }
}

CpuTime FamilyTime::settle(CpuTime reaped, Members& members, CpuTimeReading& reading) {
    CpuTime counted;
    const auto count_gone = [&](const Member& gone) {
        counted += gone.own;
        counted += gone.reaped;
        reading.is_partial |= !scope_.is_command;
    };
    for (const auto& [pid, before] : members_) {
        const auto now = members.find(pid);
        if (now == members.end() || now->second.status.start_ns != before.status.start_ns) {
            count_gone(before);
        }
    }
    if (reaped.total_ns() != 0) {
        // A child may have been read just before its parent waited for it.
        std::erase_if(members, [&](const auto& entry) {
            const bool is_gone = !is_there(entry.first, entry.second.status);
            if (is_gone) {
                count_gone(entry.second);
            }
            return is_gone;
        });
        const auto has_gone = [](const auto& entry) {
            return !is_there(entry.first, entry.second);
        };
        if (std::erase_if(outsiders_, has_gone) != 0) {
            // Nothing tells how much of it was an outsider's.
            counted += {INT64_MAX, INT64_MAX};
            reading.is_partial = true;
        }
    }
    reaped = reaped.without(still_to_come_);
    still_to_come_ = counted.without(reaped);
    return reaped.without(counted);
}

std::optional<CpuTimeReading> FamilyTime::read(const std::vector<Sighting>& targets) {
    const ShortageWatch shortage;
    Members members = read_members(targets);
    if (start_ns_ == 0 && !scope_.is_command && !scope_.name) {
        find_outsiders(members);
    }
    if (shortage.error_number() != 0) {
        return std::nullopt;
    }
    // A process that takes a name has a past and children that were no targets'.
    CpuTimeReading reading{.is_partial = scope_.name != nullptr};
    CpuTime reaped;
    for (const auto& [pid, now] : members) {
        const auto known = members_.find(pid);
        const bool is_known =
            known != members_.end() && known->second.status.start_ns == now.status.start_ns;
        // A start time is too coarse to tell that of a command's first children.
        const bool is_newborn = start_ns_ != 0 && !scope_.name &&
                                (scope_.is_command || !now.status.started_by(start_ns_));
        const Member before = is_known ? known->second : is_newborn ? Member{} : now;
        const CpuTime own = now.own.without(before.own);
        const CpuTime of_children = scope_.name ? CpuTime{} : now.reaped.without(before.reaped);
        reading.used += own;
        reaped += of_children;
        reading.rounded_counters += 2 * ((own.total_ns() != 0) + (of_children.total_ns() != 0));
    }
    if (scope_.is_command) {
        const CpuTime before = std::exchange(reaped_by_recorder_, time_of_own_children());
        reaped += start_ns_ != 0 ? reaped_by_recorder_.without(before) : CpuTime{};
    }
    reading.used += settle(reaped, members, reading);
    members_ = std::move(members);
    start_ns_ = start_ns_ != 0 ? start_ns_ : now_ns();
    return reading;
}

}  // namespace erecord
