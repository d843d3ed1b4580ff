#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "record/model/process_facts.h"
#include "record/session/options.h"
#include "record/source/sampling_settings.h"

namespace erecord {

// What is to be recorded, checked against the machine.
struct Targets : Scope {
    // The processes named by -p.
    std::vector<Sighting> running;
    // Their descendants that were running, and are not recorded.
    size_t descendants_left_out = 0;
    // Where `cgroup` was opened.
    std::string cgroup_folder;
    // The sampler that the command preloads, or empty.
    std::string sampler;
    // As the capture states it.
    std::string description;

    std::string describe_left_out() const;
    // Whether a process that descends from no target is one. Unset means never.
    std::function<bool(uint32_t pid)> membership() const;

    // `command_pid` is 0 where there is no command. Throws Error.
    static Targets resolve(const Options& options, uint32_t command_pid);
};

}  // namespace erecord
