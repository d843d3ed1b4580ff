// Whether perf events go on the targets' threads or on whole CPUs, and which threads those are.
#pragma once

#include <cstddef>
#include <vector>

#include "record/model/process_facts.h"
#include "record/source/sampling_settings.h"
#include "record/system/cpus.h"

namespace erecord {

// The threads that perf events must be opened on: those of the targets, or {kEveryTask}. Throws
// Error where the descriptors would not do for those.
std::vector<int> threads_to_follow(const Scope& scope, const Cpus& cpus);
// Adds the threads of these processes that `tids` lacks, and returns those.
std::vector<int> add_threads_of(const std::vector<Sighting>& processes, std::vector<int>& tids);

}  // namespace erecord
