#pragma once

#include <memory>
#include <vector>

#include "record/kernel/poller.h"
#include "record/kernel/process_events.h"
#include "record/kernel/sampler.h"
#include "record/options.h"
#include "record/targets.h"

namespace erecord {

// Per-CPU timers that run our BPF program. `events` and `poller` must outlive it. Throws Error.
std::unique_ptr<Sampler> make_bpf_sampler(const Options& options, const Targets& targets,
                                          size_t cpu_count, const ProcessEvents& events,
                                          Poller& poller);

}  // namespace erecord
