#pragma once

#include <memory>
#include <string>
#include <vector>

#include "record/session/options.h"
#include "record/session/targets.h"
#include "record/source/live_source.h"
#include "record/source/perf/locked_memory.h"
#include "record/source/perf/process_events.h"
#include "record/source/sampling_settings.h"
#include "record/system/cpus.h"
#include "record/system/poller.h"

namespace erecord {

class BpfSource;

// Where samples and process events come from. Events flow already; samples await `sample_on`.
struct Backend {
    std::string name;
    // Why this is not the BPF backend and what that costs, or what the chosen one risks.
    std::string choice_warning;
    std::unique_ptr<LockedMemory> memory;
    std::unique_ptr<ProcessEvents> events;
    std::unique_ptr<LiveSource> source;
    // The same source, where it is that one. Otherwise null.
    BpfSource* bpf = nullptr;
    // What the options' choice comes to here.
    UnwindMode unwind = UnwindMode::kRecorder;

    // The arguments must outlive it. Throws Error.
    static Backend open(const Options& options, const Targets& targets, const Cpus& cpus,
                        Poller& poller);
    std::vector<std::string> warnings() const;
};

// With every type of event that `sampling` asks for. Throws Error.
std::unique_ptr<BpfSource> open_bpf_source(const SamplingSettings& sampling, const Scope& scope,
                                           const Cpus& cpus, const ProcessEvents& events,
                                           Poller& poller);

}  // namespace erecord
