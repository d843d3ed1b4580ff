#pragma once

#include <memory>
#include <vector>

#include "record/model/stack_copy.h"
#include "record/source/live_source.h"
#include "record/source/perf/locked_memory.h"
#include "record/source/perf/process_events.h"
#include "record/source/perf/target_threads.h"
#include "record/source/perf/timers.h"
#include "record/source/sampling_settings.h"
#include "record/system/cpus.h"
#include "record/system/poller.h"

namespace erecord {

// Plain perf events that copy every stack, and name no thread. They follow the same threads as
// `events`. What it refers to must outlive it. Throws Error.
std::unique_ptr<LiveSource> make_perf_source(const SamplingSettings& settings, const Scope& scope,
                                             SampledRegisters registers,
                                             const ProcessEvents& events, const Cpus& cpus,
                                             LockedMemory& memory, Poller& poller);

}  // namespace erecord
