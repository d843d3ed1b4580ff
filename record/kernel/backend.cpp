#include "record/kernel/backend.h"

#include <fmt/core.h>

#include "record/kernel/bpf_programs.h"
#include "record/kernel/bpf_sampler.h"
#include "record/kernel/perf_sampler.h"

namespace erecord {
namespace {

Backend open_bpf(const Options& options, const Targets& targets, const Cpus& cpus, Poller& poller) {
    Backend backend{"bpf", {}, std::make_unique<ProcessEvents>(std::vector{kEveryTask}, poller)};
    backend.sampler =
        make_bpf_sampler(options, targets, cpus.sampled().size(), *backend.events, poller);
    backend.events->watch(cpus.online());
    return backend;
}

Backend open_perf(const Options& options, const Targets& targets, const Cpus& cpus,
                  Poller& poller) {
    const std::vector<int> tids = threads_to_follow(targets);
    Backend backend{"perf", {}, std::make_unique<ProcessEvents>(tids, poller)};
    backend.sampler = make_perf_sampler(options, targets, tids, cpus.online().front(), poller);
    backend.events->watch(cpus.online());
    return backend;
}

}  // namespace

Backend Backend::open(const Options& options, const Targets& targets, const Cpus& cpus,
                      Poller& poller) {
    if (options.backend == BackendChoice::kPerf) {
        return open_perf(options, targets, cpus, poller);
    }
    try {
        return open_bpf(options, targets, cpus, poller);
    } catch (const BpfUnavailable& refusal) {
        if (options.backend == BackendChoice::kBpf || options.off_cpu) {
            throw;
        }
        Backend backend = open_perf(options, targets, cpus, poller);
        backend.fallback_warning = fmt::format(
            "{}, so using the perf backend: it costs more, misses brief and set-uid processes and "
            "interpreter "
            "frames, and cuts stacks at 62 KiB. For BPF, {}",
            refusal.what(), refusal.hint());
        return backend;
    }
}

}  // namespace erecord
