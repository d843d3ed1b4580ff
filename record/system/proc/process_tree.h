#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "record/model/process_facts.h"

namespace erecord {

// The processes that /proc listed at one moment, under the numbers that it gives them.
class ProcessTree {
public:
    struct Entry {
        ProcessStatus status;
        std::string name;
    };

    ProcessTree();

    // By number.
    const std::vector<Entry>& entries() const { return entries_; }
    // The roots and all that descend from them, each once. A root counts only if its start time is
    // still that of its number. The recorder and what lies below it are reached from no ancestor.
    std::vector<ProcessStatus> families_of(const std::vector<ProcessStatus>& roots) const;
    // Whether it is the recorder or its command.
    bool is_ours(const ProcessStatus& process) const {
        return process.pid == own_number_ || process.parent_pid == own_number_;
    }

private:
    std::vector<Entry> entries_;
    uint32_t own_number_;
};

}  // namespace erecord
