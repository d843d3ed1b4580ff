#pragma once

#include <memory>
#include <vector>

#include "record/kernel/poller.h"
#include "record/kernel/sampler.h"
#include "record/options.h"
#include "record/targets.h"

namespace erecord {

// The threads that perf events must be opened on: those of the targets, or {kEveryTask}.
std::vector<int> threads_to_follow(const Targets& targets);

// Plain perf events that copy every stack. `targets` and `poller` must outlive it. Throws Error.
std::unique_ptr<Sampler> make_perf_sampler(const Options& options, const Targets& targets,
                                           std::vector<int> tids, int any_cpu, Poller& poller);

}  // namespace erecord
