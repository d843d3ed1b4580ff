#include "record/session/backend.h"

#include <fmt/format.h>

#include "format/base/error.h"
#include "record/session/command_hints.h"
#include "record/source/bpf/alloc/alloc.h"
#include "record/source/bpf/bpf_event.h"
#include "record/source/bpf/bpf_source.h"
#include "record/source/bpf/counter/counter.h"
#include "record/source/bpf/kernel_features.h"
#include "record/source/bpf/libbpf_support.h"
#include "record/source/bpf/waits/waits.h"
#include "record/source/kernel_bugs.h"
#include "record/source/perf/perf_events.h"
#include "record/source/perf/perf_source.h"
#include "record/stack/registry.h"

namespace erecord {
namespace {

// One for each type of event but the timer's and the counters.
constexpr BpfEventMaker kBpfEvents[] = {kWaitsMaker, kAllocMaker};

LockedMemory::Buffers event_buffers(const std::vector<int>& tids, const Cpus& cpus) {
    return {cpus.online().size(), ProcessEvents::wanted_buffer_bytes(tids)};
}

// Loading a walker takes as long as an interpreter needs to start, and the samples meanwhile would
// lack its frames.
void load_walkers_for(const std::vector<std::string>& command, BpfSource& source) {
    const std::string words = words_of_command(command);
    for (const std::string& name : Registry::built_in().stages()) {
        if (words.find(name) != std::string::npos) {
            source.load_walker(name);
        }
    }
}

UnwindMode choose_unwinding(UnwindMode wanted) {
    const KernelFeatures& kernel = kernel_features();
    if (kernel.is_old() && wanted == UnwindMode::kKernel) {
        throw ecap::Error(
            fmt::format("--unwind kernel needs BPF helpers that this kernel lacks: {}",
                        kernel.missing_helpers),
            "leave it out, and the recorder unwinds; or use Linux 6.1 or later");
    }
    return kernel.is_old() ? UnwindMode::kRecorder : wanted;
}

Backend open_bpf(const Options& options, const Targets& targets, const Cpus& cpus, Poller& poller) {
    const std::vector<int> tids{kEveryTask};
    Backend backend{"bpf"};
    backend.memory = std::make_unique<LockedMemory>(
        std::vector{event_buffers(tids, cpus), {cpus.online().size(), page_bytes()}});
    backend.events =
        std::make_unique<ProcessEvents>(tids, *backend.memory, poller, Waking::kByDoorbell);
    auto source = open_bpf_source(options.sampling, targets, cpus, *backend.events, poller);
    if (targets.is_command && kernel_features().has_tail_calls) {
        load_walkers_for(options.command, *source);
    }
    backend.unwind = choose_unwinding(options.unwind);
    backend.bpf = source.get();
    backend.source = std::move(source);
    backend.events->watch(cpus.online());
    return backend;
}

// Here a refusal has a way out that needs no privilege.
void check_whole_cpus_for_name(const Cpus& cpus) {
    perf_event_attr attributes = software_event(PERF_COUNT_SW_DUMMY);
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    try {
        open_perf_event(attributes, kEveryTask, cpus.online().front());
    } catch (const ecap::Error& error) {
        throw ecap::Error(fmt::format("--name must watch every process: {}", error.what()),
                          fmt::format("{}; -p \"$(pgrep NAME)\" --children records your own "
                                      "processes that run now",
                                      error.hint()));
    }
}

Backend open_perf(const Options& options, const Targets& targets, const Cpus& cpus,
                  Poller& poller) {
    if (targets.name) {
        check_whole_cpus_for_name(cpus);
    }
    const std::vector<int> tids = threads_to_follow(targets, cpus);
    // Under -p the events may be the whole machine's. Arguments must be read at once.
    const bool naps =
        !targets.pids.empty() && tids == std::vector{kEveryTask} && !options.keeps_arguments;
    const size_t sampled = cpus.sampled().size();
    Backend backend{"perf"};
    backend.memory = std::make_unique<LockedMemory>(
        std::vector{event_buffers(tids, cpus),
                    {naps ? cpus.online().size() : 0, page_bytes()},
                    {options.sampling.has_timer ? sampled : 0,
                     wanted_sample_buffer_bytes(options.sampling, sampled)},
                    {sampled * options.sampling.counters.size(),
                     wanted_counter_buffer_bytes(options.sampling, sampled)}});
    backend.events = std::make_unique<ProcessEvents>(
        tids, *backend.memory, poller, naps ? Waking::kByDoorbellSoon : Waking::kByEachRecord);
    backend.source = make_perf_source(options.sampling, targets, native_arch().sampled_registers(),
                                      *backend.events, cpus, *backend.memory, poller);
    backend.events->watch(cpus.online());
    return backend;
}

std::string warn_of_risk(const std::optional<KernelBug>& bug, std::string_view way_out) {
    return bug ? fmt::format("{}; {}, or {}", bug->description, way_out, bug->cure) : "";
}

std::optional<KernelBug> find_perf_bug(const Targets& targets) {
    if (auto bug = find_kernel_bug(KernelPath::kPerfInKernelCode);
        bug && may_sample(::getpid(), -1)) {
        return bug;
    }
    return targets.cgroup ? find_kernel_bug(KernelPath::kPerfOnCgroup) : std::nullopt;
}

// Only a backend that was asked for by name may put the machine at risk.
Backend open_safest(const Options& options, const Targets& targets, const Cpus& cpus,
                    Poller& poller) {
    try {
        if (const auto bug = find_kernel_bug(KernelPath::kBpfSampling)) {
            throw BpfUnavailable(
                ecap::Error(bug->description, bug->cure + "; --backend bpf takes the risk"));
        }
        return open_bpf(options, targets, cpus, poller);
    } catch (const BpfUnavailable& refusal) {
        if (!options.flag_needing_bpf().empty()) {
            throw ecap::Error(
                fmt::format("{}, and {} needs BPF", refusal.what(), options.flag_needing_bpf()),
                refusal.hint());
        }
        if (const auto bug = find_perf_bug(targets)) {
            throw ecap::Error(fmt::format("{}, and {}", refusal.what(), bug->description),
                              fmt::format("for BPF, {}; for perf, {}, or take the risk with "
                                          "--backend perf",
                                          refusal.hint(), bug->cure));
        }
        Backend backend = open_perf(options, targets, cpus, poller);
        backend.choice_warning = fmt::format(
            "{}, so using the perf backend: it costs more, {}and cuts stacks at 62 KiB. "
            "For BPF, {}",
            refusal.what(), targets.pids.empty() ? "" : "may miss brief and set-uid processes, ",
            refusal.hint());
        return backend;
    }
}

}  // namespace

Backend Backend::open(const Options& options, const Targets& targets, const Cpus& cpus,
                      Poller& poller) {
    if (options.backend == BackendChoice::kAuto) {
        return open_safest(options, targets, cpus, poller);
    }
    const bool is_bpf = options.backend == BackendChoice::kBpf;
    Backend backend = (is_bpf ? open_bpf : open_perf)(options, targets, cpus, poller);
    backend.choice_warning =
        is_bpf ? warn_of_risk(find_kernel_bug(KernelPath::kBpfSampling), "use --backend perf")
               : warn_of_risk(find_perf_bug(targets), "use --backend bpf");
    return backend;
}

std::vector<std::string> Backend::warnings() const {
    std::vector<std::string> warnings;
    if (!choice_warning.empty()) {
        warnings.push_back(choice_warning);
    }
    memory->add_warnings(warnings);
    return warnings;
}

std::unique_ptr<BpfSource> open_bpf_source(const SamplingSettings& sampling, const Scope& scope,
                                           const Cpus& cpus, const ProcessEvents& events,
                                           Poller& poller) {
    const auto make_events = [&](const BpfPrograms& programs, const MapSizes& sizes) {
        std::vector<std::unique_ptr<BpfEvent>> made;
        for (const BpfEventMaker& maker : kBpfEvents) {
            if (sampling.records(maker.type)) {
                made.push_back(maker.make(programs, sizes, sampling));
            }
        }
        for (const RecordedCounter& counter : sampling.counters) {
            made.push_back(make_counter(counter, programs, sizes, sampling, events));
        }
        return made;
    };
    return std::make_unique<BpfSource>(sampling, scope, make_events, cpus.sampled().size(), events,
                                       poller);
}

}  // namespace erecord
