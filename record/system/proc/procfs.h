#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/base/unique_fd.h"
#include "record/model/mapping.h"
#include "record/model/process_facts.h"
#include "record/system/proc/stat_line.h"

namespace erecord {

// Whether it lists processes under the pids that the recorder knows them by.
bool is_proc_of_own_namespace();

// "/proc/PID/`name`", also where /proc belongs to an outer pid namespace.
std::string proc_path(uint32_t pid, std::string_view name);

// The link in /proc to the file behind a mapping.
std::string mapped_file_path(uint32_t pid, const MappedRange& range);

ecap::UniqueFd open_pidfd(uint32_t pid);

std::optional<ProcessStatus> parse_status(const StatLine& line);
std::optional<ProcessStatus> read_status(uint32_t pid);

bool is_still_there(Sighting process);
// Of those that are still there.
std::vector<ProcessStatus> statuses_of(const std::vector<Sighting>& processes);

// The pid of the process that /proc lists under a number. For one outside the recorder's pid
// namespace it is 0 or a stranger's.
uint32_t pid_of_number(uint32_t number);

// A process's memory, held open. Unlike process_vm_readv, it does not wait for a target that
// handles its own page faults.
class MemoryFile {
public:
    // Through the thread `tid`, or else the first one: either may have ended.
    MemoryFile(uint32_t pid, uint32_t tid);

    bool is_open() const { return static_cast<bool>(file_); }
    // For want of a privilege.
    bool was_refused() const { return was_refused_; }
    // Gives as much as can be read, from the start.
    size_t read(uint64_t address, void* to, size_t bytes) const;

private:
    ecap::UniqueFd file_;
    bool was_refused_ = false;
};

// For a single read.
std::string read_process_memory(uint32_t tid, uint64_t address, size_t bytes);

// The executable mappings in the text of /proc/PID/maps. Lines that make no sense are left out.
std::vector<MappedRange> parse_maps(std::string_view text);

}  // namespace erecord
