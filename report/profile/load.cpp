#include "report/profile/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <tuple>
#include <utility>

#include "format/base/units.h"
#include "report/input/timetable.h"
#include "report/profile/counters.h"
#include "report/profile/merger.h"
#include "report/profile/naming.h"
#include "report/profile/signatures.h"
#include "report/profile/stacks.h"
#include "report/profile/wait_causes.h"

namespace ereport {
namespace {

void merge_equal_samples(std::vector<Sample>& samples) {
    const auto key = [](const Sample& sample) {
        return std::tie(sample.time_ns, sample.thread, sample.stack, sample.ending,
                        sample.is_inferred);
    };
    merge_equal(samples, key,
                [](Sample& kept, const Sample& other) { kept.weight += other.weight; });
}

// What an earlier reading of the captures has found.
struct Plan {
    std::vector<size_t> files;
    Coverage coverage;
    std::vector<Warning> warnings;
};

// Offsets count from the earliest capture, so its file stays among those of the window.
Window choose_files(const TimeRange& times, Timetable& timetable, Plan& plan) {
    const bool has_offset = times.from.is_offset() || times.to.is_offset() || !times.has_clock();
    const std::optional<Timetable::Start> start = has_offset ? timetable.start() : std::nullopt;
    const Window window = times.place(timetable, start ? start->unix_ns : 0);
    if (start || times.has_clock()) {
        plan.files = timetable.files_in(window);
        for (const std::string& name : timetable.undated()) {
            plan.warnings.push_back({fmt::format("left out {}, whose start time is lost", name),
                                     fmt::format("`ereport check {}` has details", name)});
        }
    }
    if (start && !std::ranges::binary_search(plan.files, start->file)) {
        plan.files.insert(plan.files.begin(), start->file);
    }
    return window;
}

// Knowing the times first lets the merge drop what it does not need of each sample's. Sets the
// filter's.
void plan_times(CaptureFiles& files, LoadOptions& options, Plan& plan) {
    const TimeRange& times = options.times;
    const Filter& filter = options.filter;
    Timetable timetable(
        files, [&](const ecap::Origin& origin) { return filter.keeps_origin(origin); },
        options.on_progress);
    // With offsets, each file that was named counts in the totals.
    std::optional<Window> window;
    if (times.has_clock() || (files.has_folder() && !times.is_open())) {
        window = choose_files(times, timetable, plan);
    }
    std::vector<ecap::CaptureSummary> captures;
    for (const size_t file : plan.files) {
        std::ranges::copy(timetable.captures_of(file), std::back_inserter(captures));
    }
    if (!window) {
        window = times.place(timetable, coverage_of(captures, filter).start_unix_ns);
    }
    plan.coverage = take_window(*window, captures, timetable, options, plan.warnings);
}

}  // namespace

Coverage take_window(const Window& window, const std::vector<ecap::CaptureSummary>& captures,
                     Calendar& calendar, LoadOptions& options, std::vector<Warning>& warnings) {
    const TimeRange& times = options.times;
    Filter& filter = options.filter;
    const Coverage whole = coverage_of(captures, filter);
    if (!times.from.is_open()) {
        filter.from_ns = whole.since_start(window.from_ns);
    }
    if (!times.to.is_open()) {
        filter.to_ns = whole.since_start(window.to_ns);
        // Files that were left out may go on after it. Only a held event makes that worth a look.
        const bool has_holdings = std::ranges::any_of(captures, [](const auto& capture) {
            return capture.origin.has_series[ecap::kHeldSeries];
        });
        if (has_holdings && window.to_ns < calendar.end_unix_ns()) {
            filter.moment_ns = filter.to_ns;
        }
    }
    if (times.is_finer_than_seconds() && !whole.has_exact_times) {
        warnings.push_back(
            {options.event && is_held(*options.event)
                 ? "blocks that were freed within the second of their birth are missing"
                 : "times are known only to the second, so --from and --to keep or drop whole "
                   "seconds",
             "for exact times, record with erecord --timeline"});
    }
    return coverage_of(captures, filter);
}

ProfileLoader::ProfileLoader(const LoadOptions& options, Coverage coverage)
    : options_(options),
      profile_{.events = options.events,
               .coverage = std::move(coverage),
               .has_runs = options.detail.recording,
               .has_all_events = options.with_all_events},
      merger_(std::make_unique<Merger>(options, profile_, raw_)) {
    seen_.is_wanted = [this](const ecap::Origin& origin) {
        return options_.filter.keeps_origin(origin);
    };
}

ProfileLoader::~ProfileLoader() = default;

void ProfileLoader::add(ecap::Input input) {
    const uint64_t earlier_bytes = profile_.input_bytes;
    const auto on_segment = [&](const ecap::Segment& segment) {
        const uint64_t bytes = earlier_bytes + input.stored_bytes();
        options_.on_progress(fmt::format("reading capture {} ({} so far)",
                                         profile_.captures.size() + 1, ecap::format_size(bytes)));
        add(segment, bytes);
    };
    for (ecap::CaptureSummary& capture : ecap::read_new_events(input, seen_, on_segment)) {
        add(std::move(capture));
    }
    profile_.input_bytes = earlier_bytes + input.stored_bytes();
}

void ProfileLoader::add(const ecap::Segment& segment, uint64_t input_bytes) {
    profile_.input_bytes = input_bytes;
    merger_->add(segment);
}

void ProfileLoader::add(ecap::CaptureSummary capture) {
    profile_.sample_totals.add(capture.sample_totals);
    add_counters(capture.origin, *options_.events);
    for (const auto& [name, books] : capture.event_books) {
        profile_.event_books[name].add(books);
    }
    if (!options_.detail.time_in_bins) {
        // Only a timeline needs them, and they grow with the input.
        capture.chunk_times_ns = decltype(capture.chunk_times_ns)();
    }
    profile_.captures.push_back(std::move(capture));
}

Profile ProfileLoader::finish() && {
    merger_->finish();
    merger_.reset();
    profile_.coverage = coverage_of(profile_.captures, options_.filter);
    choose_event();
    options_.on_progress(
        fmt::format("naming {} addresses", ecap::format_count(raw_.frames.size() - 1)));
    std::vector<uint32_t> frames =
        name_frames(raw_, options_.symbols, options_.with_inlined, profile_);
    if (options_.with_signatures) {
        add_signatures(profile_);
    }
    options_.on_progress("building stacks");
    add_samples(std::move(frames));
    raw_ = {};
    filter_by_function(options_.filter, profile_);
    for (auto& [series, rows] : profile_.series) {
        merge_equal_samples(rows);
    }
    for (const Sample& sample : profile_.samples()) {
        profile_.total += sample.weight;
    }
    return std::move(profile_);
}

void ProfileLoader::choose_event() {
    if (options_.event) {
        profile_.event = options_.event;
    } else if (!profile_.captures.empty() && !profile_.has(kDefaultEvent)) {
        const EventType* first =
            options_.events->find(first_event_of(profile_.first_capture().origin));
        profile_.event = first ? first : profile_.event;
    }
    // The merge could not know yet whether a later capture has the default event.
    for (uint32_t id = 0; !options_.with_all_events && id < raw_.samples.size(); ++id) {
        const size_t series = raw_.samples[id].series;
        if (series != series_of(*profile_.event) &&
            !(options_.with_ratio && series != kLevelChanges &&
              is_part_of_ratio(*options_.events->all()[series]))) {
            raw_.weight_of_sample[id] = {};
        }
    }
}

void ProfileLoader::add_samples(std::vector<uint32_t> frames) {
    StackBuilder stacks(raw_, std::move(frames), profile_);
    WaitCauses causes(raw_, stacks, profile_);
    causes.add_ended_waits(options_.detail.process_root);
    for (uint32_t id = 0; id < raw_.samples.size(); ++id) {
        const SampleKey& sample = raw_.samples[id];
        if (const SplitWeight& weight = raw_.weight_of_sample[id]; !weight.empty()) {
            std::vector<Sample>& rows = profile_.series[sample.series];
            rows.push_back({.time_ns = sample.time_ns,
                            .thread = causes.thread_of(sample, options_.detail.lock),
                            .stack = stacks.build(sample, options_.detail.process_root),
                            .ending = worse_ending(sample),
                            .is_inferred = sample.is_inferred != 0,
                            .weight = weight});
        }
    }
}

Profile load_profile(CaptureFiles& files, LoadOptions options) {
    files.use_symbols(options.symbols);
    Plan plan{std::vector<size_t>(files.size())};
    std::iota(plan.files.begin(), plan.files.end(), 0);
    if (options.detail.time || !options.times.is_open()) {
        plan_times(files, options, plan);
    }
    ProfileLoader loader(options, std::move(plan.coverage));
    for (const size_t file : plan.files) {
        if (std::optional<ecap::Input> input = files.open(file)) {
            loader.add(std::move(*input));
        }
    }
    Profile profile = std::move(loader).finish();
    if (profile.captures.empty()) {
        throw ecap::Error(files.left_out().back());
    }
    profile.has_lost_files = files.has_losses();
    profile.coverage.shows_clock = files.has_folder() || options.times.has_clock();
    std::ranges::move(plan.warnings, std::back_inserter(profile.request_warnings));
    std::ranges::move(warnings_about_files(files), std::back_inserter(profile.request_warnings));
    return profile;
}

std::vector<Warning> warnings_about_files(const CaptureFiles& files) {
    std::vector<Warning> warnings;
    for (const ecap::Error& reason : files.left_out()) {
        warnings.push_back({reason.what(), reason.hint()});
    }
    return warnings;
}

}  // namespace ereport
