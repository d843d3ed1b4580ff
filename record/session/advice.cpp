#include "record/session/advice.h"

#include <fmt/format.h>

#include "format/base/error.h"
#include "format/base/text.h"
#include "record/model/event_types.h"
#include "record/output/capture_file.h"
#include "record/output/file_series.h"
#include "record/system/proc/cgroups.h"

namespace erecord {
namespace {

// A recording of fewer sampling periods may well miss a busy program.
constexpr uint64_t kFewPeriods = 10;
constexpr const EventType& kWaits = event_type("waits");

std::string shell_word(const std::string& word) {
    constexpr const char* kPlain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@";
    if (word.find_first_not_of(kPlain) == std::string::npos) {
        return word.starts_with('-') ? "./" + word : word;
    }
    std::string quoted = "'";
    for (const char character : ecap::printable(word)) {
        quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
    }
    return quoted + "'";
}

std::string words_for_files(const OutputSettings& output, const Written& written) {
    if (written.path == "-") {
        return "FILE";
    }
    if (written.files <= 1 || output.keep_files == 1) {
        return shell_word(written.path);
    }
    // A folder would bring in the other captures that it holds.
    return FileSeries::has_folder_to_itself(output.path)
               ? shell_word(directory_of(output.path))
               : shell_word(FileSeries::prefix_of(output.path)) + "[0-9]*Z.ecap";
}

}  // namespace

void announce_targets(const Options& options, const Targets& targets, size_t running) {
    if (targets.name && running == 0) {
        ecap::print_message("erecord",
                            fmt::format("no process matches '{}' yet", targets.name->text()),
                            "names are those of `ps -e -o comm`, not command lines; case counts, "
                            "and a|b is either");
    } else if (targets.name || targets.has_running_children) {
        ecap::print_message("erecord",
                            fmt::format("found {} running {}, descendants included", running,
                                        running == 1 ? "process" : "processes"));
    } else if (targets.cgroup && is_empty_cgroup(targets.cgroup_folder)) {
        ecap::print_message("erecord", targets.description + " holds no process yet");
    } else if (!options.unit.empty() || !options.container.empty()) {
        ecap::print_message("erecord", "found " + targets.description);
    }
}

std::string explain_no_samples(const Options& options, const Targets& targets,
                               const EmptyRecording& recording) {
    if (targets.descendants_left_out != 0) {
        return targets.describe_left_out();
    }
    if (targets.name && !recording.has_seen_a_process) {
        return "no process had a matching name (`ps -e -o comm` lists the names)";
    }
    if (targets.cgroup && !recording.has_seen_a_process && is_empty_cgroup(targets.cgroup_folder)) {
        return "the cgroup held no process";
    }
    if (!options.cpus.empty()) {
        return "no sample fell on the target on these CPUs (-C)";
    }
    if (recording.duration_ns < kFewPeriods * options.sampling.period_ns()) {
        return "no sample fell on the target in so short a time; raise -F, or record for longer";
    }
    if (!recording.has_bpf) {
        return targets.pids.empty() ? "the target was all but idle"
                                    : "the target was all but idle, or its processes were too "
                                      "brief for the perf backend";
    }
    return options.sampling.records(kWaits)
               ? "the target was all but idle"
               : fmt::format("the target was all but idle; {} shows where it waits",
                             kWaits.report.flag);
}

std::string report_arguments(const Options& options, const Written& written, bool has_samples) {
    const std::string files = words_for_files(options.output, written);
    return has_samples || !options.sampling.has_timer || options.sampling.other_events.empty()
               ? files
               : fmt::format("{} {}", flag_of(**options.sampling.other_events.begin()), files);
}

}  // namespace erecord
