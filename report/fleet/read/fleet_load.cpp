#include "report/fleet/read/fleet_load.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "format/base/error.h"
#include "report/fleet/read/conditions.h"
#include "report/fleet/read/fleet_calendar.h"
#include "report/fleet/read/replay.h"
#include "report/fleet/terms.h"
#include "report/input/clock_time.h"
#include "report/profile/counters.h"
#include "report/profile/load.h"

namespace ereport::fleet {
namespace {

// Up to so many, `diff` gets each recording's stacks from the engine.
constexpr size_t kMostRecordingsApart = 32;

Window place_window(const TimeRange& times, Calendar& calendar, const Horizon& horizon) {
    const bool has_offset = times.from.is_offset() || times.to.is_offset() ||
                            (times.to.is_length && times.from.is_open());
    Window window = times.place(calendar, has_offset ? calendar.start_unix_ns().value_or(0) : 0);
    window.from_ns = std::max(window.from_ns, start_of_day(horizon.first_day));
    return window;
}

std::vector<ecap::CaptureSummary> take_captures(std::vector<Selection>& selections) {
    std::vector<ecap::CaptureSummary> captures;
    for (Selection& selection : selections) {
        std::ranges::move(std::exchange(selection.captures, {}), std::back_inserter(captures));
    }
    std::ranges::sort(captures, {}, [](const ecap::CaptureSummary& capture) {
        return std::pair<const std::string&, uint64_t>(
            capture.name, capture.origin.start_unix_ns + capture.start_ns);
    });
    return captures;
}

// Where the filters leave none, a report still has to name one.
std::vector<ecap::CaptureSummary> latest_capture(Fleet& fleet, const std::string& is_kept,
                                                 const LoadOptions& options) {
    const std::string condition =
        fmt::format("{} AND end_ns = {}", is_kept, FleetCalendar(fleet, is_kept).end_unix_ns());
    std::vector<Selection> selections = fleet.on_each_shard([&](Server& shard, size_t) {
        return select_segments(shard, condition, std::nullopt, options);
    });
    std::vector<ecap::CaptureSummary> captures = take_captures(selections);
    if (captures.empty()) {
        throw ecap::Error(fleet.name() + " holds no capture",
                          "`ereport fleet push PATH --db URL` adds some");
    }
    // Its losses and flaws have no bearing on the report.
    ecap::CaptureSummary& latest = captures.front();
    latest.sample_totals.taken = latest.sample_totals.samples;
    latest.sample_totals.lost = {};
    latest.event_books = {};
    latest.recorder_warnings = latest.damage = {};
    latest.clean_end = true;
    return {std::move(latest)};
}

const EventType* choose_event(const std::vector<ecap::CaptureSummary>& captures,
                              const EventCatalog& events) {
    const auto has_default = [](const ecap::CaptureSummary& capture) {
        return erecord::was_recorded(capture.origin, kDefaultEvent);
    };
    const EventType* first = events.find(first_event_of(captures.front().origin));
    return !first || std::ranges::any_of(captures, has_default) ? &kDefaultEvent : first;
}

// Which recordings then have samples, and so count as runs, only their own rows tell.
bool chooses_threads(const Filter& filter, const ecap::Origin& origin) {
    return !filter.comms.empty() || !filter.pids.empty() || !filter.tids.empty() ||
           std::ranges::any_of(filter.labels, [&](const auto& label) {
               return std::ranges::count(origin.request_label_keys, label.first) != 0;
           });
}

// Empty where each recording is kept apart.
std::map<uint64_t, uint64_t> find_lots(const std::vector<Selection>& selections,
                                       const LoadOptions& options, const Horizon& horizon) {
    std::map<uint64_t, uint64_t> lots;
    if (const Detail detail = options.full_detail(); !detail.recording || detail.process) {
        return lots;
    }
    bool is_pruned = false;
    bool needs_rows = false;
    for (const Selection& selection : selections) {
        for (const uint64_t id : selection.recordings_with_samples(options)) {
            const Selection::Recording& recording = selection.recordings.at(id);
            lots[recording.recording_id] = recording.lot;
            is_pruned |= day_of(recording.span.from_ns) < horizon.first_detailed_day;
            needs_rows |= chooses_threads(options.filter, recording.origin);
        }
    }
    if (is_pruned && needs_rows) {
        horizon.refuse("hosts, which `diff` needs with --comm, --pid, --tid or a request label");
    }
    if (!is_pruned && (needs_rows || lots.size() <= kMostRecordingsApart)) {
        lots.clear();
    }
    return lots;
}

void note_coarsest_samples(const ShardAnswers& shard, Profile& profile) {
    for (const Answer& answer : shard.answers) {
        if (answer.type && is_counter(*answer.type) && !answer.rows.empty()) {
            uint64_t& coarsest = profile.coarsest_samples[series_of(*answer.type)];
            coarsest =
                std::max(coarsest, std::ranges::max(answer.rows, {}, &Measure::heaviest).heaviest);
        }
    }
}

Warning warning_about_roll_ups(const Horizon& horizon) {
    const std::string time = format_local(start_of_day(horizon.first_detailed_day));
    return {fmt::format("before {} the fleet has only hourly roll-ups: no hosts, threads, "
                        "containers, live blocks, locks or wakers",
                        time),
            fmt::format("for all detail, add --from '{}'", time)};
}

}  // namespace

Profile load_profile(Fleet& fleet, LoadOptions options) {
    options.on_progress("asking " + fleet.name());
    const Horizon horizon = fleet.read_horizon();
    const std::string is_kept = fmt::format("day >= {}", horizon.first_day);
    const std::string is_chosen =
        fmt::format("{} AND {}", is_kept, segments_kept_by(options.filter));
    FleetCalendar calendar(fleet, is_chosen);
    const Window window = place_window(options.times, calendar, horizon);
    const std::string condition = fmt::format("{} AND {}", is_chosen, overlapping(window));
    std::vector<Selection> selections = fleet.on_each_shard(
        [&](Server& shard, size_t) { return select_segments(shard, condition, window, options); });
    std::vector<ecap::CaptureSummary> captures = take_captures(selections);
    if (captures.empty()) {
        captures = latest_capture(fleet, is_kept, options);
    }
    for (const ecap::CaptureSummary& capture : captures) {
        add_counters(capture.origin, *options.events);
    }
    options.event = options.event ? options.event : choose_event(captures, *options.events);
    std::vector<Warning> warnings;
    const Coverage coverage = take_window(window, captures, calendar, options, warnings);
    std::map<uint64_t, uint64_t> lots = find_lots(selections, options, horizon);

    options.on_progress("merging in " + fleet.name());
    const Question question{options, window, coverage, horizon, !lots.empty()};
    const std::vector<ShardAnswers> answers =
        fleet.on_each_shard([&](Server& shard, size_t number) {
            return read_samples(shard, selections[number], question);
        });
    options.on_progress("fetching stacks");
    ProfileLoader loader(options, coverage);
    {
        StackStore store;
        uint64_t received_bytes = 0;
        for (size_t number = 0; number < answers.size(); ++number) {
            store.fetch(fleet.shards()[number], answers[number]);
            received_bytes += fleet.shards()[number].received_bytes();
        }
        for (size_t number = 0; number < answers.size(); ++number) {
            replay(selections[number], answers[number], store,
                   [&](const ecap::Segment& segment) { loader.add(segment, received_bytes); });
        }
    }
    for (ecap::CaptureSummary& capture : captures) {
        loader.add(std::move(capture));
    }
    Profile profile = std::move(loader).finish();
    profile.lots = std::move(lots);
    profile.coverage.shows_clock = true;
    for (const ShardAnswers& shard : answers) {
        note_coarsest_samples(shard, profile);
    }
    if (std::ranges::any_of(answers, &ShardAnswers::is_blurred)) {
        warnings.push_back(warning_about_roll_ups(horizon));
    }
    std::ranges::move(warnings, std::back_inserter(profile.request_warnings));
    return profile;
}

}  // namespace ereport::fleet
