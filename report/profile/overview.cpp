#include "report/profile/overview.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>
#include <optional>
#include <set>
#include <utility>

#include "format/base/text.h"
#include "format/base/time_units.h"
#include "format/base/units.h"
#include "report/input/clock_time.h"

namespace ereport {
namespace {

// The one value that the captures share, or how many there are. `get` may have none for a capture.
template <typename Get>
std::string common(const Profile& profile, std::string_view noun, Get get) {
    std::set<std::string> values;
    for (const size_t id : profile.coverage.captures) {
        const ecap::Origin& origin = profile.captures[id].origin;
        if (const std::optional<std::string> value = get(origin); value && origin.known) {
            values.insert(*value);
        }
    }
    if (values.size() > 1) {
        return count_of(values.size(), noun);
    }
    return values.empty() ? "" : ecap::printable(*values.begin());
}

std::string describe_sum(const EventReport& report, const SplitWeight& sum) {
    std::string text = count_of(sum.count, report.noun);
    for (size_t index = 0; index < report.used_values().size(); ++index) {
        text += fmt::format(", {} {}", report.unit.format(sum.value(report, index)),
                            report.values[index].phrase);
    }
    return report.is_estimated() ? text + ", from " + count_of(sum.samples(report), "sample")
                                 : text;
}

// " at 99 Hz". Empty where the event has no rate.
std::string describe_rate(const Profile& profile) {
    using ecap::Origin;
    if (profile.event->report.is_estimated()) {
        const std::string interval = common(profile, "interval", [](const Origin& o) {
            return o.interval_bytes == 0 ? std::nullopt
                                         : std::optional(ecap::format_size(o.interval_bytes));
        });
        return interval.empty() ? "" : " at a sample per " + interval;
    }
    const std::string rate = common(profile, "rate", [&](const Origin& o) {
        const Origin::Counter* counter = o.find_counter(profile.event->name);
        return counter && counter->period != 0
                   ? std::optional("a sample in " + ecap::format_count(counter->period))
               : counter || o.has_series[series_of(kDefaultEvent)]
                   ? std::optional(fmt::format("{} Hz", o.frequency_hz))
                   : std::nullopt;
    });
    return rate.empty() ? "" : " at " + rate;
}

}  // namespace

std::vector<Sample> rows_by_samples(const Profile& profile) {
    std::vector<Sample> rows = profile.samples();
    for (Sample& row : rows) {
        row.weight.count = row.weight.samples(profile.event->report);
    }
    return rows;
}

StackCounts count_stacks(const Profile& profile) {
    StackCounts counts;
    for (const Sample& sample : profile.samples()) {
        const EndingFacts& ending = describe_ending(sample.ending);
        const uint64_t samples = sample.weight.samples(profile.event->report);
        counts.inferred += sample.is_inferred ? samples : 0;
        if (ending.completeness == Completeness::kComplete) {
            counts.complete += samples;
        } else if (ending.completeness == Completeness::kTruncated) {
            counts.truncated += samples;
        } else {
            counts.incomplete += samples;
            counts.reasons[&ending] += samples;
        }
    }
    return counts;
}

std::string describe_stacks(const Profile& profile) {
    Weight complete;
    for (const Sample& sample : profile.samples()) {
        if (describe_ending(sample.ending).completeness == Completeness::kComplete) {
            complete += sample.weight;
        }
    }
    const auto measure = profile.event->report.is_periodic() ? &Weight::count : &Weight::amount;
    return format_share(complete.*measure, profile.total.*measure) + " of stacks complete";
}

std::vector<SampledModule> sampled_modules(const Profile& profile) {
    std::vector<uint32_t> module_of_frame(profile.frames.size());
    std::vector<uint32_t> module_of_unnamed(profile.frames.size());
    for (uint32_t frame = 1; frame < profile.frames.size(); ++frame) {
        const Function& function = profile.function_of(frame);
        module_of_frame[frame] = function.module;
        module_of_unnamed[frame] = function.has_name() ? 0 : function.module;
    }
    const std::vector<SelfAndTotal> totals =
        profile.event->report.is_estimated()
            ? sum_part(profile, rows_by_samples(profile), true, module_of_frame,
                       profile.modules.size())
            : sum_by_frame(profile, module_of_frame, profile.modules.size());
    // Mostly all is named, and the sum takes a walk over every node.
    const std::vector<SelfAndTotal> unnamed =
        std::ranges::max(module_of_unnamed) == 0
            ? std::vector<SelfAndTotal>(totals.size())
            : sum_by_frame(profile, module_of_unnamed, totals.size());
    const std::vector<bool> used = used_nodes(profile);
    std::vector<bool> is_on_a_stack(totals.size());
    for (uint32_t node = 1; node < used.size(); ++node) {
        if (used[node]) {
            is_on_a_stack[module_of_frame[profile.nodes[node].frame]] = true;
        }
    }
    std::vector<SampledModule> modules;
    for (size_t id = 1; id < totals.size(); ++id) {
        if (is_on_a_stack[id]) {
            modules.push_back({&profile.modules[id], totals[id], unnamed[id]});
        }
    }
    std::ranges::stable_sort(modules, std::greater(), [](const SampledModule& module) {
        return std::pair(module.totals.self.amount, module.totals.total.amount);
    });
    return modules;
}

ecap::RecorderCost recorder_cost(const Profile& profile) {
    // The figures run from a recording's start, so its latest file has them all.
    std::map<uint64_t, const ecap::CaptureSummary*> latest;
    for (const ecap::CaptureSummary& capture : profile.captures) {
        const ecap::CaptureSummary*& known = latest[capture.recording_id];
        if (!known || capture.last_sequence > known->last_sequence) {
            known = &capture;
        }
    }
    ecap::RecorderCost sum;
    std::map<std::string, size_t> place_of_map;
    for (const auto& [id, capture] : latest) {
        sum.cpu_ns += capture->cost.cpu_ns;
        sum.bpf_cpu_ns += capture->cost.bpf_cpu_ns;
        sum.peak_rss_bytes = std::max(sum.peak_rss_bytes, capture->cost.peak_rss_bytes);
        for (const ecap::RecorderCost::Map& map : capture->cost.maps) {
            const auto [place, is_new] = place_of_map.try_emplace(map.name, sum.maps.size());
            if (is_new) {
                sum.maps.push_back(map);
            } else if (map.peak > sum.maps[place->second].peak) {
                sum.maps[place->second] = map;
            }
        }
    }
    return sum;
}

std::vector<std::string_view> identifying_data(const Profile& profile) {
    using Capture = ecap::CaptureSummary;
    struct Kind {
        std::string_view key;
        bool (*is_in)(const Capture&);
    };
    constexpr Kind kKinds[] = {
        {"host_name", [](const Capture& c) { return !c.origin.host_name.empty(); }},
        {"kernel_and_cpu",
         [](const Capture& c) {
             return !c.origin.kernel_release.empty() || !c.origin.cpu_model.empty();
         }},
        {"start_time", [](const Capture& c) { return c.origin.start_unix_ns != 0; }},
        {"labels", [](const Capture& c) { return !c.origin.labels.empty(); }},
        {"request_labels", [](const Capture& c) { return c.has_request_labels; }},
        {"process_names", [](const Capture& c) { return c.has_process_names; }},
        {"arguments", [](const Capture& c) { return c.has_arguments; }},
        {"cgroups", [](const Capture& c) { return c.has_cgroups; }},
        {"directories", [](const Capture& c) { return c.has_directories; }},
        {"load_addresses", [](const Capture& c) { return c.has_load_addresses; }},
        {"function_names", [](const Capture& c) { return c.has_function_names; }},
    };
    std::vector<std::string_view> held;
    for (const Kind& kind : kKinds) {
        if (std::ranges::any_of(profile.captures, kind.is_in)) {
            held.push_back(kind.key);
        }
    }
    return held;
}

std::string describe_origin(const Profile& profile) {
    using ecap::Origin;
    const std::string target = common(profile, "target", [](const Origin& o) { return o.target; });
    const std::string host = common(profile, "host", [](const Origin& o) { return o.host_name; });
    const Coverage& coverage = profile.coverage;
    uint64_t captures = 0;
    for (const size_t id : coverage.captures) {
        captures += profile.captures[id].files;
    }
    const std::string part = coverage.duration_ns < coverage.recorded_ns
                                 ? ecap::format_duration(coverage.duration_ns) + " of "
                                 : "";
    return fmt::format("{}{}{}, {}{}", captures > 1 ? count_of(captures, "capture") + " of " : "",
                       target.empty() ? "an unknown target" : target,
                       host.empty() ? "" : " on " + host,
                       part + ecap::format_duration(coverage.recorded_ns), describe_rate(profile));
}

std::string describe_span(const Profile& profile) {
    const Coverage& coverage = profile.coverage;
    return coverage.shows_clock && coverage.start_unix_ns != 0
               ? format_local_span(coverage.start_unix_ns + coverage.from_ns,
                                   coverage.start_unix_ns + coverage.to_ns)
               : "";
}

std::string describe_total(const Profile& profile) {
    const EventType& type = *profile.event;
    SplitWeight sum = sum_of(profile, type);
    std::string part;
    if (type.counts_as_samples && sum.count != profile.sample_totals.samples) {
        part = ecap::format_count(sum.count) + " of ";
        sum.count = profile.sample_totals.samples;
    }
    return part + describe_sum(type.report, sum);
}

SplitWeight sum_of(const Profile& profile, const EventType& type) {
    SplitWeight sum;
    for (const Sample& row : profile.rows_of(type)) {
        sum += row.weight;
    }
    return sum;
}

std::string describe_event(const Profile& profile, const EventType& type) {
    return describe_sum(type.report, sum_of(profile, type));
}

EventTotals totals_of(const Profile& profile, const EventType& type) {
    const uint64_t reported = sum_of(profile, type).samples(type.report);
    if (type.counts_as_samples) {
        const ecap::SampleTotals& all = profile.sample_totals;
        return {reported, all.samples - reported, all.taken, all.total_lost(), all.lost};
    }
    const ecap::EventBooks books = profile.books_of(type);
    // What is held has been taken at some time, and only the moment's share of that is known.
    const uint64_t read = std::max(books.samples, reported);
    return {reported, read - reported, read + books.total_lost(), books.total_lost(), books.lost};
}

std::string describe_books(const Profile& profile, const EventType& type) {
    const EventTotals totals = totals_of(profile, type);
    std::vector<std::string> reasons;
    reasons.reserve(totals.lost.size());
    for (const auto& [reason, lost] : totals.lost) {
        reasons.push_back(ecap::printable(reason) + " " + ecap::format_count(lost.samples));
    }
    const uint64_t filtered = totals.filtered_out;
    return fmt::format("{} taken = {} reported{} + {} lost{}", ecap::format_count(totals.taken),
                       ecap::format_count(totals.reported),
                       filtered > 0 ? " + " + ecap::format_count(filtered) + " filtered out" : "",
                       ecap::format_count(totals.total_lost),
                       reasons.empty() ? "" : fmt::format(" ({})", fmt::join(reasons, ", ")));
}

std::string format_share(uint64_t part, uint64_t whole) {
    return fmt::format(
        "{:.1f}%", whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string count_of(uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", ecap::format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_utc(uint64_t unix_ns) {
    const auto seconds = static_cast<time_t>(unix_ns / ecap::kSecond);
    tm parts{};
    ::gmtime_r(&seconds, &parts);
    std::string text(32, '\0');
    text.resize(std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts));
    return text;
}

}  // namespace ereport
