#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "record/session/options.h"

namespace erecord {

// What the command line says of the target, before it has been read.
struct TargetWords {
    std::vector<std::string> pids, names, units, containers;
    std::optional<std::string> cgroup;
};

// Whether the word could go on with a list of pids.
bool is_pid_list(std::string_view word);
[[noreturn]] void refuse_missing_pid();

// Throws Error, also for more than one kind of target.
void interpret_targets(const TargetWords& words, Options& options);

}  // namespace erecord
