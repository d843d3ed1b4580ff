#pragma once

#include <memory>
#include <vector>

#include "record/model/stack_copy.h"
#include "record/source/live_source.h"
#include "record/source/perf/locked_memory.h"
#include "record/source/perf/process_events.h"
#include "record/source/sampling_settings.h"
#include "record/system/cpus.h"
#include "record/system/poller.h"

namespace erecord {

// The threads that perf events must be opened on: those of the targets, or {kEveryTask}.
std::vector<int> threads_to_follow(const Scope& scope, const Cpus& /*cpus*/);
// Adds the threads of these processes that `tids` lacks, and returns those.
std::vector<int> add_threads_of(const std::vector<Sighting>& processes, std::vector<int>& tids);

// For each of `cpus` CPUs.
size_t wanted_sample_buffer_bytes(const SamplingSettings& settings, size_t cpus);

// Plain perf events that copy every stack, and name no thread. What it refers to must outlive it.
// Throws Error.
std::unique_ptr<LiveSource> make_perf_source(const SamplingSettings& settings, const Scope& scope,
                                             SampledRegisters registers,
                                             const ProcessEvents& events, const Cpus& cpus,
                                             LockedMemory& memory, Poller& poller);

}  // namespace erecord
