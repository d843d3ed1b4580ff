#include "record/session/summary.h"

#include <fmt/format.h>

#include <cmath>

#include "format/base/text.h"
#include "record/model/event_types.h"
#include "record/session/advice.h"
#include "record/system/clock.h"

namespace erecord {
namespace {

using ecap::format_size;

double to_seconds(uint64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / kSecond;
}

// Rounded down, so that 100% means all.
std::string percent(uint64_t part, uint64_t whole) {
    return fmt::format("{:.1f}%", std::floor(1000.0 * part / whole) / 10);
}

std::string describe_stacks(const Options& options, const AggregateTotals& aggregate,
                            const Remarks& remarks) {
    const uint64_t samples = aggregate.written();
    if (samples == 0) {
        return remarks.why_no_samples.empty() ? "none" : "none; " + remarks.why_no_samples;
    }
    std::string text = percent(aggregate.complete, samples) + " complete";
    if (aggregate.truncated != 0) {
        text +=
            fmt::format(", {} truncated ({})", aggregate.truncated,
                        options.sampling.max_depth < kHighestDepth ? "raise --max-depth"
                                                                   : "deeper than any --max-depth");
    }
    if (const uint64_t incomplete = samples - aggregate.complete - aggregate.truncated) {
        text += fmt::format(", {} incomplete (`ereport info` says why)", incomplete);
    }
    return text;
}

std::string describe_losses(const ecap::RunningTotals& totals, const Remarks& remarks,
                            std::string_view heading) {
    std::string text;
    for (const ecap::Loss& loss : totals.losses) {
        text += fmt::format("{}{} of {} samples, {}; cure: {}\n", heading, loss.samples,
                            totals.taken, loss.reason, loss.cure);
    }
    for (const ecap::RunningNote& note : remarks.notes) {
        if (note.samples != 0) {
            text += fmt::format("{}{} sample{} of {}, {}; cure: {}\n", heading, note.samples,
                                note.samples == 1 ? "" : "s", note.event, note.reason, note.text);
        }
    }
    return text;
}

}  // namespace

std::string summarize(const Options& options, const Written& written,
                      const ecap::RunningTotals& totals, const AggregateTotals& aggregate,
                      const ecap::RecorderCost& cost, const Remarks& remarks) {
    if (options.quiet) {
        return describe_losses(totals, remarks, "erecord: lost ");
    }
    const bool is_piped = written.path == "-";
    const std::string name = is_piped ? "standard output" : ecap::printable(written.path);
    const bool has_timer = options.sampling.has_timer;
    std::string text = fmt::format(
        "erecord: wrote {} ({}): {}{:.1f} s\n",
        written.files > 1 ? fmt::format("{} files, the last {}", written.files, name) : name,
        format_size(written.bytes), has_timer ? fmt::format("{} samples in ", written.samples) : "",
        to_seconds(written.duration_ns));
    if (has_timer) {
        text += fmt::format("  stacks: {}\n", describe_stacks(options, aggregate, remarks));
    }
    if (const uint32_t kept = options.output.keep_files; kept != 0 && written.files > kept) {
        text += fmt::format("  kept:   the newest {} (--keep)\n", kept);
    }
    if (!remarks.lowered_rate.empty()) {
        text += fmt::format("  rate:   {}\n", remarks.lowered_rate);
    }
    for (const EventType* each : options.sampling.events->all()) {
        if (const EventType& type = *each;
            !type.summary.empty() && options.sampling.records(type)) {
            const EventUnit& unit = type.report.unit;
            const uint64_t amount = aggregate.amounts[series_of(type)];
            text += fmt::format(
                "  {:<7} {}\n", fmt::format("{}:", type.name),
                fmt::format(fmt::runtime(type.summary),
                            static_cast<double>(amount) / unit.json_divisor, unit.format(amount)));
            if (options.output.flight_ns != 0 && !is_held(type)) {
                text.insert(text.size() - 1, ", counting from the start");
            }
        }
    }
    const std::string losses = describe_losses(totals, remarks, "  lost:   ");
    text += losses.empty() ? "  lost:   none\n" : losses;
    uint64_t map_bytes = 0;
    for (const ecap::RecorderCost::Map& map : cost.maps) {
        map_bytes += map.memory_bytes;
        if (options.sampling.verbose) {
            text += fmt::format("  map:    {} reached {} of {}, in {}\n", map.name, map.peak,
                                map.capacity, format_size(map.memory_bytes));
        }
    }
    if (options.sampling.verbose) {
        text += fmt::format("  walked: {} in the kernel, {} in the recorder\n",
                            totals.unwound_in_kernel, totals.unwound_in_recorder);
    }
    text += fmt::format("  cost:   {:.3f} s of CPU + {:.3f} s in BPF; {} of memory + {} in maps\n",
                        to_seconds(cost.cpu_ns), to_seconds(cost.bpf_cpu_ns),
                        format_size(cost.peak_rss_bytes), format_size(map_bytes));
    return text + fmt::format("  next:   ereport {}\n",
                              report_arguments(options, written, written.samples != 0));
}

}  // namespace erecord
