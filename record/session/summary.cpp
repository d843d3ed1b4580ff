#include "record/session/summary.h"

#include <fmt/core.h>

#include <cmath>

#include "format/base/text.h"
#include "record/model/event_types.h"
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

std::string describe_stacks(const AggregateTotals& aggregate, const ecap::RunningTotals& totals) {
    const uint64_t samples = aggregate.written();
    if (samples == 0) {
        return totals.taken ? "none" : "none; no sample fell on the target at this rate (-F)";
    }
    std::string text = percent(aggregate.complete, samples) + " complete";
    if (aggregate.truncated != 0) {
        text += fmt::format(", {} truncated (raise --max-depth)", aggregate.truncated);
    }
    if (const uint64_t incomplete = samples - aggregate.complete - aggregate.truncated) {
        text += fmt::format(", {} incomplete (`ereport info` says why)", incomplete);
    }
    return text;
}

std::string describe_losses(const ecap::RunningTotals& totals, std::string_view heading) {
    std::string text;
    for (const ecap::Loss& loss : totals.losses) {
        text += fmt::format("{}{} of {} samples, {}; cure: {}\n", heading, loss.samples,
                            totals.taken, loss.reason, loss.cure);
    }
    return text;
}

}  // namespace

std::string summarize(const Options& options, const Written& written,
                      const ecap::RunningTotals& totals, const AggregateTotals& aggregate,
                      const ecap::RecorderCost& cost, std::string_view lowered_rate) {
    if (options.quiet) {
        return describe_losses(totals, "erecord: lost ");
    }
    const bool is_piped = written.path == "-";
    const std::string name = is_piped ? "standard output" : ecap::printable(written.path);
    std::string text = fmt::format(
        "erecord: wrote {} ({}): {} samples in {:.1f} s\n",
        written.files > 1 ? fmt::format("{} files, the last {}", written.files, name) : name,
        format_size(written.bytes), written.samples, to_seconds(written.duration_ns));
    text += fmt::format("  stacks: {}\n", describe_stacks(aggregate, totals));
    if (!lowered_rate.empty()) {
        text += fmt::format("  rate:   {}\n", lowered_rate);
    }
    for (const EventType* type : options.sampling.other_events) {
        const double amount = aggregate.amounts[series_of(*type)] / type->report.unit.json_divisor;
        text += fmt::format("  {:<8}{}\n", fmt::format("{}:", type->name),
                            fmt::format(fmt::runtime(type->summary), amount));
    }
    text += totals.losses.empty() ? "  lost:   none\n" : describe_losses(totals, "  lost:   ");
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
    return text +
           fmt::format("  next:   ereport {}\n", is_piped ? "FILE" : shell_word(written.path));
}

}  // namespace erecord
