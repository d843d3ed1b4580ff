#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "record/model/mapping.h"
#include "record/model/process_facts.h"
#include "record/process/address_space.h"
#include "record/process/found_file.h"

namespace erecord {

// What a later stage keeps about a process, for as long as that is remembered.
class ProcessAttachment {
public:
    virtual ~ProcessAttachment() = default;
};

// One program in one process: from a fork or an exec to the next exec or the exit.
struct Process {
    uint32_t pid = 0;
    uint64_t serial = 0;
    uint64_t began_ns = 0;
    uint64_t ended_ns = kForever;
    // A time at which the pid was its own.
    uint64_t seen_ns = 0;
    int threads = 1;
    bool pid_went_to_stranger = false;
    // False where missed events leave it open whether its parent was still a target.
    bool is_surely_target = false;
    // Until a snapshot makes up for them, it has only the mappings that are certain.
    bool has_missed_events = false;
    // None of its events from then on is missing.
    uint64_t followed_since_ns = 0;

    AddressSpace space;
    // Whether the table knows to forget the past of `space`.
    bool has_past_code = false;
    // Counts may yet have to be cut at that code, so it is kept until they have been drained.
    bool keeps_past_for_counts = false;
    std::shared_ptr<Binary> executable;
    // Stands for all of its code that has no file.
    std::shared_ptr<Binary> anonymous;
    // Some of that is its own, and not the page that the kernel gives every process.
    bool has_jit = false;
    // The inode of the memfd that it last mapped such code from, or 0.
    uint64_t jit_memfd = 0;
    RootDirectory root;
    // When /proc last gave its mappings.
    uint64_t snapshot_ns = 0;
    size_t mappings_at_snapshot = 0;
    // Children that were born before the snapshot, and have their mappings from it.
    std::vector<std::weak_ptr<Process>> heirs;
    // When another snapshot is due, for what no event tells; and the earliest that one may be.
    uint64_t relook_ns = kForever;
    uint64_t next_snapshot_ns = 0;

    // The kernel's own identity for it, from its first sample that tells.
    uint64_t start_time = 0;
    uint32_t exec_id = 0;
    uint64_t identified_ns = kForever;

    // When its size was last read, and whether it has had an event since.
    uint64_t measured_ns = 0;
    bool has_run = false;

    uint64_t cgroup_id = 0;
    std::shared_ptr<const Cgroup> cgroup;
    // With --args, and when it was read. A fork shares it.
    std::shared_ptr<const std::string> command_line;
    uint64_t command_line_ns = 0;
    bool has_parents_command_line = false;
    mutable std::unique_ptr<ProcessAttachment> attachment;
};

}  // namespace erecord
