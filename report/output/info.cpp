#include "report/output/info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/capture/imported.h"
#include "report/output/text_table.h"
#include "report/profile/overview.h"
#include "report/symbols/runtime_table.h"

namespace ereport {
namespace {

using ecap::format_count;
using ecap::format_size;

constexpr size_t kMostProcesses = 10;
constexpr size_t kMostCaptures = 10;

std::string describe_extra_events(const ecap::Origin& origin) {
    std::string text;
    for (const EventType& type : kEventTypes) {
        if (!is_default(type) && type.comes_with.empty() && origin.has_series[series_of(type)]) {
            text += fmt::format(", with {}", type.report.description);
            if (type.report.is_estimated()) {
                text += " at a sample per " + format_size(origin.interval_bytes);
            }
        }
    }
    for (const auto& [name, period] : origin.counters) {
        text += fmt::format(", with {} at {}", name,
                            period != 0 ? "a sample in " + format_count(period)
                                        : fmt::format("{} Hz", origin.frequency_hz));
    }
    return text;
}

class InfoWriter {
public:
    InfoWriter(const Profile& profile, OutputFile& output)
        : profile_(profile),
          output_(output),
          screen_{.has_colour = Screen::of(output.fd()).has_colour} {}

    void write() {
        write_captures();
        write_samples();
        write_runtimes();
        write_cost();
        write_processes();
        write_modules();
    }

private:
    // Lines after the first have no title.
    void field(std::string_view title, std::string_view text) {
        if (!text.empty()) {
            output_.write(fmt::format("{}{}\n",
                                      styled(fmt::format("{:<11}", title), Style::kBold, screen_),
                                      ecap::printable(text)));
        }
    }

    void write_capture(const ecap::CaptureSummary& capture) {
        const ecap::Origin& origin = capture.origin;
        field("Capture",
              fmt::format("{}: {}, {}{}", capture.name, count_of(capture.chunks, "chunk"),
                          capture.clean_end ? "ended cleanly" : "did not end cleanly",
                          origin.redacted ? ", redacted" : ""));
        if (capture.repeated_chunks > 0) {
            field("Shared", count_of(capture.repeated_chunks, "chunk") +
                                " with an earlier capture, where their samples count");
        }
        for (const std::string& damage : capture.damage) {
            field("Damage", damage);
        }
        const bool has_timer = origin.has_series[series_of(kDefaultEvent)];
        if (origin.known) {
            field("Target", origin.target);
            field("Recorded",
                  fmt::format(
                      "{} for {}{}{}{}", format_utc(origin.start_unix_ns + capture.start_ns),
                      ecap::format_duration(capture.end_ns - capture.start_ns),
                      has_timer ? fmt::format(" at {} Hz", origin.frequency_hz) : "",
                      origin.has_timeline ? ", with timeline" : "", describe_extra_events(origin)));
            if (capture.highest_weight > 1 && !has_timer) {
                field("Rate", fmt::format("lowered at times, where a sample counts as {}",
                                          capture.highest_weight));
            } else if (capture.highest_weight > 1) {
                field("Rate",
                      fmt::format("lowered to {:.0f} Hz at times, where a sample counts as {}",
                                  capture.lowest_frequency_hz(), capture.highest_weight));
            }
            field("Host", origin.host_name);
            field("Machine", fmt::format("Linux {} {}, {} sampled, {}", origin.kernel_release,
                                         origin.architecture, count_of(origin.sampled_cpus, "CPU"),
                                         origin.cpu_model));
            field("Recorder", is_imported(origin)
                                  ? "perf; imported by ereport " + origin.recorder_version
                                  : fmt::format("erecord {}, backend {}, unwind {}, max depth {}",
                                                origin.recorder_version, origin.backend,
                                                origin.unwind, origin.max_depth));
        }
        for (const auto& [key, value] : origin.labels) {
            field("Label", fmt::format("{}={}", key, value));
        }
        field("Requests",
              fmt::format("{}{}", origin.request_label_keys.empty() ? "" : "labelled by ",
                          fmt::join(origin.request_label_keys, ", ")));
        for (const std::string& warning : capture.recorder_warnings) {
            field("Warning", warning);
        }
        output_.write("\n");
    }

    void write_captures() {
        if (profile_.captures.size() > kMostCaptures) {
            field("Captures", describe_origin(profile_) + "; --json lists each");
            output_.write("\n");
            return;
        }
        for (const ecap::CaptureSummary& capture : profile_.captures) {
            write_capture(capture);
        }
    }

    void write_losses(const std::map<std::string, ecap::LostSamples>& losses) {
        for (const auto& [reason, lost] : losses) {
            field("", fmt::format("{} {}: {}", format_count(lost.samples), reason, lost.cure));
        }
    }

    void write_event(const EventType& type) {
        const EventReport& report = type.report;
        if (type.counts_as_samples) {
            field("Samples", describe_books(profile_, type));
            write_losses(profile_.sample_totals.lost);
            field(report.info_title, report.unit.format(sum_of(profile_, type).amount));
            return;
        }
        const ecap::EventBooks& books = profile_.own_books_of(type);
        field(report.info_title, describe_event(profile_, type));
        if (report.is_estimated() || !books.lost.empty()) {
            field("", describe_books(profile_, type));
        }
        write_losses(books.lost);
        for (const std::string& remark : books.remarks) {
            field("", remark);
        }
    }

    void write_samples() {
        for (const EventType* type : profile_.recorded_events()) {
            write_event(*type);
        }
        std::string_view title = "Unseen";
        for (const std::string& runtime : profile_.allocating_runtimes) {
            if (const std::optional<Warning> warning = warning_about_heap(runtime)) {
                field(std::exchange(title, ""), warning->message + "; " + warning->hint);
            }
        }
        const StackCounts stacks = count_stacks(profile_);
        const uint64_t samples = stacks.complete + stacks.truncated + stacks.incomplete;
        field("Stacks",
              fmt::format("{} complete ({}), {} truncated, {} incomplete",
                          format_count(stacks.complete), format_share(stacks.complete, samples),
                          format_count(stacks.truncated), format_count(stacks.incomplete)));
        if (stacks.truncated > 0) {
            field("", fmt::format("{} truncated: raise erecord's --max-depth",
                                  format_count(stacks.truncated)));
        }
        for (const auto& [ending, count] : stacks.reasons) {
            field("",
                  fmt::format("{} {}: {}", format_count(count), ending->key, ending->explanation));
        }
        if (stacks.inferred > 0) {
            field("",
                  fmt::format(
                      "{} ({}) pass through code without unwind data, by rules inferred from it",
                      format_count(stacks.inferred), format_share(stacks.inferred, samples)));
        }
        if (profile_.has(kDefaultEvent)) {
            field("Unwound", fmt::format("{} in the kernel, {} in the recorder",
                                         format_count(profile_.sample_totals.unwound_in_kernel),
                                         format_count(profile_.sample_totals.unwound_in_recorder)));
        }
        std::string held = fmt::format("{}", fmt::join(identifying_data(profile_), ", "));
        std::ranges::replace(held, '_', ' ');
        field("Reveals", held);
    }

    void write_runtimes() {
        std::string_view title = "Runtimes";
        for (const auto& [use, weight] : sampled_runtimes(profile_)) {
            field(std::exchange(title, ""),
                  fmt::format("{}: {}{}", ecap::trimmed(use.name + " " + use.version),
                              count_of(weight.count, "sample"),
                              use.is_supported ? "" : ", not supported: only native frames"));
        }
    }

    void write_cost() {
        if (std::ranges::all_of(profile_.captures, ecap::is_imported,
                                &ecap::CaptureSummary::origin)) {
            return;
        }
        const ecap::RecorderCost cost = recorder_cost(profile_);
        field("Cost", fmt::format("{} of CPU in the recorder, {} in BPF; {} of memory at most",
                                  ecap::format_duration(cost.cpu_ns),
                                  ecap::format_duration(cost.bpf_cpu_ns),
                                  format_size(cost.peak_rss_bytes)));
        if (cost.maps.empty()) {
            return;
        }
        TextTable table(
            {{"MAP"}, {"CAPACITY", true}, {"PEAK", true}, {"USED", true}, {"MEMORY", true}});
        for (const ecap::RecorderCost::Map& map : cost.maps) {
            const auto amount = map.name == "ring" ? format_size : format_count;
            table.add({{ecap::printable(map.name)},
                       {amount(map.capacity)},
                       {amount(map.peak)},
                       {format_share(map.peak, map.capacity)},
                       {format_size(map.memory_bytes)}});
        }
        write_table(table);
    }

    void write_processes() {
        constexpr size_t kShortContainerId = 12;
        const Texts& texts = profile_.texts;
        std::vector<SampledProcess> processes = sampled_processes(profile_);
        std::ranges::copy(unsampled_processes(profile_), std::back_inserter(processes));
        if (processes.empty()) {
            return;
        }
        std::vector<TextTable::Column> columns{
            {"SAMPLES", true}, {"PID", true}, {"PROCESS"}, {"CONTAINER"}, {"CGROUP"}};
        const bool has_sizes = !profile_.residents.empty();
        if (has_sizes) {
            columns.insert(columns.end() - 2, {{"PEAK RSS", true}, {"LAST RSS", true}});
        }
        TextTable table(std::move(columns));
        for (size_t i = 0; i < std::min(processes.size(), kMostProcesses); ++i) {
            const MergedProcess& process = *processes[i].process;
            const std::string& container = texts[process.container_id];
            std::vector<TextTable::Cell> cells{
                {std::to_string(processes[i].weight.count)},
                {std::to_string(process.pid)},
                {texts[process.command_line != 0 ? process.command_line : process.name]},
                {container.empty() ? "-" : ecap::printable(container.substr(0, kShortContainerId))},
                {texts[process.cgroup]}};
            if (const ResidentSizes* sizes = processes[i].resident; has_sizes) {
                cells.insert(cells.end() - 2, {{sizes ? format_size(sizes->peak_bytes) : "-"},
                                               {sizes ? format_size(sizes->last.bytes) : "-"}});
            }
            table.add(std::move(cells));
        }
        write_table(table);
        if (processes.size() > kMostProcesses) {
            output_.write(fmt::format("({} more; --json lists all)\n",
                                      format_count(processes.size() - kMostProcesses)));
        }
    }

    void write_modules() {
        const std::vector<SampledModule> modules = sampled_modules(profile_);
        if (modules.empty()) {
            return;
        }
        TextTable table(
            {{"SAMPLES", true}, {"ON STACK", true}, {"SYMBOLS"}, {"BUILD-ID"}, {"MODULE"}});
        std::string advice;
        for (const SampledModule& sampled : modules) {
            const auto& [module, totals, unnamed] = sampled;
            const std::string& build_id = module->recorded.identity.build_id;
            const std::string& path = profile_.texts[module->path];
            table.add(
                {{std::to_string(totals.self.count)},
                 {std::to_string(totals.total.count)},
                 {to_string(module->symbols), module->has_names() ? Style::kPlain : Style::kRed},
                 {build_id.empty() ? "-" : ecap::to_hex(build_id)},
                 {path}});
            for (const Warning& warning : module->warnings) {
                advice += ecap::printable(warning.message) + '\n';
            }
            if (!module->fix.empty() && !(module->has_names() && sampled.is_minor(profile_))) {
                advice += fmt::format("{} has {} symbols:\n  {}\n", profile_.texts[module->name],
                                      module->has_names()                        ? "only some"
                                      : module->symbols == SymbolSource::kUnread ? "unread"
                                                                                 : "no",
                                      ecap::printable(module->fix));
            }
        }
        write_table(table);
        output_.write(advice.empty() ? advice : '\n' + advice);
    }

    void write_table(const TextTable& table) {
        output_.write("\n");
        table.write(output_, screen_);
    }

    const Profile& profile_;
    OutputFile& output_;
    Screen screen_;  // with no width, since a shortened build-id is of no use
};

// By process. One that has no sample has no `process`.
std::vector<SampledProcess> weigh_processes(const Profile& profile) {
    std::vector<SampledProcess> processes(profile.processes.size());
    for (const EventType* each : profile.events->all()) {
        const EventType& type = *each;
        if (&type != profile.event && !type.report.is_estimated()) {
            continue;
        }
        for (const Sample& sample : profile.rows_of(type)) {
            SampledProcess& sampled = processes[profile.threads[sample.thread].process];
            sampled.process = &profile.process_of(sample);
            if (&type == profile.event) {
                sampled.weight += {sample.weight.samples(type.report), sample.weight.amount};
            }
        }
    }
    for (const auto& [process, sizes] : profile.residents) {
        processes[process].resident = &sizes;
    }
    return processes;
}

}  // namespace

std::vector<SampledProcess> unsampled_processes(const Profile& profile) {
    const std::vector<SampledProcess> all = weigh_processes(profile);
    std::vector<SampledProcess> processes;
    for (const auto& [id, sizes] : profile.residents) {
        if (!all[id].process) {
            processes.push_back({&profile.processes[id], {}, &sizes});
        }
    }
    std::ranges::stable_sort(processes, std::greater(), [](const SampledProcess& process) {
        return process.resident->peak_bytes;
    });
    return processes;
}

std::vector<SampledProcess> sampled_processes(const Profile& profile) {
    std::vector<SampledProcess> processes = weigh_processes(profile);
    std::erase_if(processes, [](const SampledProcess& sampled) { return !sampled.process; });
    std::ranges::stable_sort(processes, std::greater(),
                             [](const SampledProcess& sampled) { return sampled.weight.amount; });
    return processes;
}

std::vector<std::pair<ecap::RuntimeUse, Weight>> sampled_runtimes(const Profile& profile) {
    const std::vector<SampledProcess> by_process = weigh_processes(profile);
    std::map<ecap::RuntimeUse, Weight> sums;
    for (const auto& [key, use] : profile.runtimes) {
        sums[use] += by_process[key.first].weight;
    }
    std::vector<std::pair<ecap::RuntimeUse, Weight>> runtimes(sums.begin(), sums.end());
    std::ranges::stable_sort(runtimes, std::greater(),
                             [](const auto& runtime) { return runtime.second.amount; });
    return runtimes;
}

void write_info(const Profile& profile, OutputFile& output) {
    InfoWriter(profile, output).write();
}

}  // namespace ereport
