#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "format/base/text.h"
#include "format/capture/framing.h"
#include "report/output/info.h"
#include "report/output/table_json.h"
#include "report/profile/overview.h"
#include "report/profile/profile_warnings.h"
#include "report/symbols/runtime_table.h"

namespace ereport {
namespace {

using ecap::printable;

double seconds(uint64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / 1e9;
}

void write_losses(const EventTotals& totals, JsonWriter& json) {
    json.object("lost", [&] {
        // A capture chooses its reasons, and none may repeat a key.
        std::set<std::string> keys{"total"};
        json.put("total", totals.total_lost);
        for (const auto& [reason, loss] : totals.lost) {
            if (const auto [key, is_new] = keys.insert(printable(reason)); is_new) {
                json.put(*key, loss.samples);
            }
        }
    });
}

void write_event(const Profile& profile, const EventType& type, JsonWriter& json) {
    const EventReport& report = type.report;
    const SplitWeight sum = sum_of(profile, type);
    const auto write_values = [&] {
        for (size_t index = 0; index < report.used_values().size(); ++index) {
            const std::string key =
                fmt::format("{}{}", report.values[index].key, report.unit.json_suffix);
            const uint64_t value = sum.value(report, index);
            if (report.unit.json_divisor == 1) {
                json.put(key, value);
            } else {
                json.put(key, static_cast<double>(value) / report.unit.json_divisor);
            }
        }
    };
    if (is_default(type)) {
        write_values();
        return;
    }
    json.object(report.plural(), [&] {
        json.put("count", sum.count);
        write_values();
    });
}

void write_samples(const Profile& profile, JsonWriter& json) {
    const ecap::SampleTotals& totals = profile.sample_totals;
    json.put("taken", totals.taken);
    const EventTotals of_default = totals_of(profile, kDefaultEvent);
    json.put("samples", of_default.reported);
    json.put("filtered_out", of_default.filtered_out);
    write_losses(of_default, json);
    for (const EventType& type : kEventTypes) {
        write_event(profile, type, json);
    }
    const StackCounts stacks = count_stacks(profile);
    json.object("stacks", [&] {
        json.put("complete", stacks.complete);
        json.put("truncated", stacks.truncated);
        json.put("incomplete", stacks.incomplete);
    });
    json.put("inferred_stacks", stacks.inferred);
    json.object("incomplete_reasons", [&] {
        for (const auto& [ending, count] : stacks.reasons) {
            json.put(ending->key, count);
        }
    });
    json.object("unwound", [&] {
        json.put("kernel", totals.unwound_in_kernel);
        json.put("recorder", totals.unwound_in_recorder);
    });
}

template <typename Rows, typename Write>
void write_objects(std::string_view key, const Rows& rows, JsonWriter& json, Write write) {
    json.array(key, [&] {
        for (const auto& row : rows) {
            json.object({}, [&] { write(row); });
        }
    });
}

void write_books(const Profile& profile, const EventType& type, JsonWriter& json) {
    const SplitWeight sum = sum_of(profile, type);
    const EventTotals totals = totals_of(profile, type);
    json.put("name", type.name);
    json.put("unit", type.report.unit.name);
    json.put("samples", totals.reported);
    json.put("total", sum.amount);
    json.put("count", sum.count);
    json.put("taken", totals.taken);
    json.put("filtered_out", totals.filtered_out);
    write_losses(totals, json);
    json.column("remarks", profile.books_of(type).remarks, printable);
}

void write_cost(const ecap::RecorderCost& cost, JsonWriter& json) {
    uint64_t map_bytes = 0;
    for (const ecap::RecorderCost::Map& map : cost.maps) {
        map_bytes += map.memory_bytes;
    }
    json.object("recorder", [&] {
        json.put("cpu_s", seconds(cost.cpu_ns));
        json.put("bpf_cpu_s", seconds(cost.bpf_cpu_ns));
        json.put("peak_rss_bytes", cost.peak_rss_bytes);
        json.put("bpf_map_bytes", map_bytes);
    });
    write_objects("maps", cost.maps, json, [&](const ecap::RecorderCost::Map& map) {
        json.put("name", printable(map.name));
        json.put("capacity", map.capacity);
        json.put("peak_entries", map.peak);
        json.put("memory_bytes", map.memory_bytes);
    });
}

// A key that repeats has its first place and its last value.
void write_labels(const ecap::Labels& labels, JsonWriter& json) {
    std::map<std::string, std::string> values;
    for (const auto& [key, value] : labels) {
        values[printable(key)] = printable(value);
    }
    json.object("labels", [&] {
        for (const auto& label : labels) {
            if (const auto entry = values.extract(printable(label.first))) {
                json.put(entry.key(), entry.mapped());
            }
        }
    });
}

void write_capture(const ecap::CaptureSummary& capture, JsonWriter& json) {
    const ecap::Origin& origin = capture.origin;
    json.put("file", printable(capture.name));
    json.put("recording_id", fmt::format("{:016x}", capture.recording_id));
    json.put("chunks", capture.chunks);
    json.put("shared_chunks", capture.repeated_chunks);
    json.put("clean_end", capture.clean_end);
    json.column("damage", capture.damage, printable);
    json.put("start_time", format_utc(origin.start_unix_ns + capture.start_ns));
    json.put("duration_s", seconds(capture.end_ns - capture.start_ns));
    json.put("frequency_hz", origin.frequency_hz);
    json.put("alloc_interval_bytes", origin.interval_bytes);
    json.put("lowest_frequency_hz", capture.lowest_frequency_hz());
    json.put("samples", capture.sample_totals.samples);
    json.put("target", printable(origin.target));
    json.put("host", printable(origin.host_name));
    json.put("kernel", printable(origin.kernel_release));
    json.put("architecture", printable(origin.architecture));
    json.put("cpu_model", printable(origin.cpu_model));
    json.put("sampled_cpus", origin.sampled_cpus);
    json.put("recorder_version", printable(origin.recorder_version));
    json.put("backend", printable(origin.backend));
    json.put("unwind", printable(origin.unwind));
    json.put("max_depth", origin.max_depth);
    json.put("timeline", origin.has_timeline);
    for (const EventType& type : kEventTypes) {
        json.put(type.report.amount_key, origin.has_series[series_of(type)]);
    }
    json.put("redacted", origin.redacted);
    write_labels(origin.labels, json);
    json.column("request_labels", origin.request_label_keys, printable);
    json.put("waker_threshold_ns", origin.waker_threshold_ns);
    write_objects("counters", origin.counters, json, [&](const ecap::Origin::Counter& counter) {
        json.put("name", printable(counter.name));
        json.put("period", counter.period);
    });
    json.column("warnings", capture.recorder_warnings, printable);
}

void write_process(const Profile& profile, const SampledProcess& sampled, JsonWriter& json) {
    const MergedProcess& process = *sampled.process;
    json.put("pid", process.pid);
    json.put("comm", profile.texts[process.name]);
    json.put("samples", sampled.weight.count);
    json.put("executable", profile.texts[profile.modules[process.executable].path]);
    json.put("command_line", profile.texts[process.command_line]);
    json.put("cgroup", profile.texts[process.cgroup]);
    json.put("container_id", profile.texts[process.container_id]);
    json.put("kernel_thread", process.is_kernel_thread != 0);
    if (sampled.resident) {
        json.put("peak_resident_bytes", sampled.resident->peak_bytes);
        json.put("last_resident_bytes", sampled.resident->last.bytes);
    }
}

void write_module(const Profile& profile, const SampledModule& sampled, JsonWriter& json) {
    const MergedModule& module = *sampled.module;
    json.put("path", profile.texts[module.path]);
    json.put("build_id", ecap::to_hex(module.recorded.identity.build_id));
    json.put("go_build_id", printable(module.recorded.identity.go_build_id));
    json.put("content_hash", ecap::to_hex(module.recorded.identity.content_hash));
    json.put("samples", sampled.totals.self.count);
    json.put("samples_on_stack", sampled.totals.total.count);
    json.put("symbols", to_string(module.symbols));
    json.put("symbol_file", printable(module.symbol_file));
    json.put("fix", printable(module.fix));
    json.column("warnings", module.warnings,
                [](const Warning& warning) { return printable(warning.message); });
}

uint32_t highest_frequency(const Profile& profile) {
    uint32_t frequency_hz = 0;
    for (const size_t id : profile.coverage.captures) {
        const ecap::CaptureSummary& capture = profile.captures[id];
        frequency_hz = std::max(
            frequency_hz, capture.chunks > 0 && capture.origin.has_series[series_of(kDefaultEvent)]
                              ? capture.origin.frequency_hz
                              : 0);
    }
    return frequency_hz;
}

}  // namespace

void write_info_json(const Profile& profile, OutputFile& output) {
    write_json_document(output, [&](JsonWriter& json) {
        json.put("format_version", ecap::kFormatVersion);
        json.put("clean_end",
                 std::ranges::all_of(profile.captures, &ecap::CaptureSummary::clean_end));
        json.put("intact", !has_damage(profile));
        json.put("duration_s", seconds(profile.coverage.duration_ns));
        json.put("frequency_hz", highest_frequency(profile));
        write_samples(profile, json);
        write_objects("events", profile.recorded_events(), json,
                      [&](const EventType* type) { write_books(profile, *type, json); });
        json.put("weighed_by", profile.event->name);
        write_cost(recorder_cost(profile), json);
        json.column("identifying_data", identifying_data(profile), std::identity());
        write_objects("captures", profile.captures, json,
                      [&](const auto& capture) { write_capture(capture, json); });
        write_objects("processes", sampled_processes(profile), json,
                      [&](const auto& process) { write_process(profile, process, json); });
        write_objects("unsampled_processes", unsampled_processes(profile), json,
                      [&](const auto& process) { write_process(profile, process, json); });
        write_objects("runtimes", sampled_runtimes(profile), json, [&](const auto& runtime) {
            json.put("name", printable(runtime.first.name));
            json.put("version", printable(runtime.first.version));
            json.put("samples", runtime.second.count);
            json.put("supported", runtime.first.is_supported);
            const std::string& name = runtime.first.name;
            if (const auto heap = warning_about_heap(name);
                heap && profile.allocating_runtimes.contains(name)) {
                json.put("unseen_heap", heap->message);
            }
        });
        write_objects("modules", sampled_modules(profile), json,
                      [&](const auto& module) { write_module(profile, module, json); });
    });
}

}  // namespace ereport
