// What to tell the user about the target at hand.
#pragma once

#include <cstddef>
#include <string>

#include "record/output/destination.h"
#include "record/session/options.h"
#include "record/session/targets.h"

namespace erecord {

// At the start, says what --name, --unit or --container has found. `running` counts the processes.
void announce_targets(const Options& options, const Targets& targets, size_t running);

struct EmptyRecording {
    uint64_t duration_ns = 0;
    bool has_seen_a_process = false;
    bool has_bpf = false;
};
std::string explain_no_samples(const Options& options, const Targets& targets,
                               const EmptyRecording& recording);

// The words after `ereport` that read what was written.
std::string report_arguments(const Options& options, const Written& written, bool has_samples);

}  // namespace erecord
