#include "report/fleet/push/segment_encoder.h"

#include <algorithm>
#include <map>
#include <utility>

#include "format/base/text.h"
#include "report/fleet/push/content_id.h"
#include "report/fleet/push/stack_encoder.h"
#include "report/fleet/roll_up.h"
#include "report/fleet/terms.h"
#include "report/profile/counters.h"

namespace ereport::fleet {
namespace {

using ecap::Segment;

// What stays in use is sent again once a week, which is how `prune` knows to keep it.
uint32_t last_day_for(uint32_t day) {
    constexpr uint32_t kWeek = 7;
    return (day + 1) / kWeek * kWeek + kWeek;
}

RecordingRow recording_of(const ecap::LoneSegment& segment, uint32_t last_day) {
    const ecap::Origin& origin = segment.summary.origin;
    const uint64_t recording_id = segment.summary.recording_id;
    RecordingRow row{.recording = content_id(recording_id, segment.origin_row),
                     .host = ecap::printable(origin.host_name),
                     .period_ns = origin.period_ns,
                     .origin = segment.origin_row,
                     .last_day = last_day};
    ecap::Labels labels = origin.labels;
    std::ranges::sort(labels);
    std::vector<std::string> as_recorded;
    for (const auto& [key, value] : labels) {
        row.label_keys.push_back(ecap::printable(ecap::trimmed(key)));
        row.label_values.push_back(ecap::printable(ecap::trimmed(value)));
        as_recorded.insert(as_recorded.end(), {key, value});
    }
    for (const std::string& key : origin.request_label_keys) {
        row.request_label_keys.push_back(ecap::printable(key));
    }
    // All that a report reads of the origin of a row, but for the host.
    row.cohort =
        content_id(as_recorded, origin.request_label_keys, origin.period_ns, origin.has_timeline,
                   origin.has_ended_waits, origin.interval_bytes != 0);
    // A service's recorders on one host are one run, as in `diff` of a folder.
    row.lot = (origin.target.starts_with("command") ? content_id(recording_id)
                                                    : content_id(origin.host_name)) %
              kLots;
    return row;
}

class SegmentEncoder {
public:
    SegmentEncoder(const ecap::LoneSegment& lone, SegmentRow row, SentRows& sent, Batch& batch)
        : segment_(lone.segment),
          row_(std::move(row)),
          sent_(sent),
          batch_(batch),
          recording_(recording_of(lone, last_day_for(row_.day))),
          stacks_(segment_, recording_.last_day, sent, batch),
          threads_(segment_.threads.size()) {
        row_.recording = recording_.recording;
        row_.attempt = draw_attempt();
    }

    std::vector<uint32_t> encode() && {
        if (sent_.is_new({recording_.recording}, recording_.last_day)) {
            batch_.recordings.add(recording_);
        }
        for (const EventType& type : kEventTypes) {
            add_series(type, segment_.series[series_of(type)]);
        }
        EventCatalog counters;
        for (const auto& [name, series] : segment_.counted) {
            add_series(counter_named(name, counters), series);
        }
        std::ranges::for_each(segment_.ended_waits, [this](const auto& each) { add_ended(each); });
        std::ranges::for_each(segment_.residents, [this](const auto& each) { add_resident(each); });
        batch_.segments.add(row_);
        return row_.slice_hours;
    }

private:
    struct KnownThread {
        ThreadRow row;
        uint64_t kind = 0;
        bool is_used = false;
    };

    uint64_t unix_ns(uint64_t time_ns) const { return segment_.origin.start_unix_ns + time_ns; }

    KnownThread describe(const Segment::Thread& thread) {
        const Segment::Process& process = segment_.processes[thread.process];
        ThreadRow row{.recording = recording_.recording,
                      .has_process = thread.process != 0,
                      .pid = process.pid,
                      .serial = process.serial,
                      .process = process.name,
                      .executable = stacks_.module_id(process.executable),
                      .cgroup = process.cgroup,
                      .container = process.container_id,
                      .arguments = process.arguments,
                      .is_kernel_thread = process.kernel_thread,
                      .tid = thread.tid,
                      .thread_name = thread.name};
        for (auto use = segment_.runtimes.lower_bound({thread.process, ""});
             use != segment_.runtimes.end() && use->first.first == thread.process; ++use) {
            row.runtimes.push_back(use->second.name);
            row.runtime_versions.push_back(use->second.version);
            row.runtime_is_supported.push_back(use->second.is_supported);
        }
        for (const auto& [key, value] : thread.labels) {
            row.request_keys.push_back(key);
            row.request_values.push_back(value);
        }
        row.thread = content_id(row);
        const uint64_t kind = content_id(recording_.cohort, row.process, row.executable,
                                         row.runtimes, row.request_keys, row.request_values);
        return {std::move(row), kind};
    }

    KnownThread& thread(uint32_t id) {
        if (threads_[id].kind == 0) {
            threads_[id] = describe(segment_.threads[id]);
        }
        return threads_[id];
    }

    // A thread has a row on each day that it has samples.
    uint64_t use(KnownThread& known, uint32_t hour) {
        const uint32_t day = hour / kDaySeconds;
        const bool is_repeat = known.is_used && known.row.day == day;
        known.is_used = true;
        known.row.day = day;
        if (!is_repeat && sent_.is_new({known.row.thread}, day)) {
            batch_.threads.add(known.row);
        }
        return known.row.thread;
    }

    Measure measure_of(const Segment::Sample& row, const ecap::Values& values) {
        return {.stack = stacks_.stack_id(row),
                .time_ns = unix_ns(row.time_ns),
                .cpu_plus_one = row.cpu_plus_one,
                .occurrences = row.count,
                .value1 = values.front(),
                .value2 = values.back(),
                .queueing = static_cast<uint8_t>(row.queueing)};
    }

    // What spans time lies in the hour in which the segment ends.
    uint32_t last_hour() const { return hour_of(row_.end_ns); }

    // An exact time may lie a moment outside. Whoever wants an hour lists only the segments in it.
    uint32_t hour_within_segment(uint64_t time_ns) const {
        return hour_of(std::max(row_.start_ns, std::min(time_ns, row_.end_ns - 1)));
    }

    void add(std::string_view event, uint32_t hour, KnownThread& of, Measure measure,
             bool is_numbered) {
        const auto [found, is_new] = slices_.try_emplace({event, hour}, row_.slices.size());
        const size_t index = found->second;
        if (is_new) {
            row_.slices.push_back(row_.attempt + index);
            row_.slice_events.emplace_back(event);
            row_.slice_hours.push_back(hour);
            row_.slice_rows.push_back(0);
        }
        ++row_.slice_rows[index];
        measure.slice = row_.slices[index];
        measure.thread = use(of, hour);
        // The others' would only take room.
        measure.ordinal = is_numbered ? row_.slice_rows[index] : 0;
        batch_.samples.add({std::string(event), recording_.cohort, hour, recording_.recording,
                            recording_.lot, of.kind, measure});
    }

    void add_series(const EventType& type, const Segment::Series& series) {
        for (size_t id = 0; id < series.rows.size(); ++id) {
            const Segment::Sample& row = series.rows[id];
            Measure measure = measure_of(row, series.values_of(id));
            if (is_counter(type)) {
                measure.heaviest = measure.value1 / std::max(row.count, 1U);
            }
            if (is_held(type)) {
                const Segment::Hold& hold = series.holds[id];
                measure.from_ns = unix_ns(hold.from_ns);
                measure.length_ns = hold.until_ns == Segment::Hold::kUnreleased
                                        ? hold.until_ns
                                        : hold.until_ns - hold.from_ns;
                measure.outcome = static_cast<uint8_t>(hold.cause);
            }
            add(type.name, is_held(type) ? last_hour() : hour_within_segment(measure.time_ns),
                thread(row.thread), measure,
                is_held(type) || (type.has_causes && (segment_.origin.has_timeline ||
                                                      !segment_.origin.has_ended_waits)));
        }
    }

    void add_ended(const Segment::EndedWait& row) {
        Measure measure = measure_of(row.waiter, row.values);
        measure.from_ns = unix_ns(row.end.longest.start_ns);
        measure.length_ns = row.end.longest.length_ns;
        measure.outcome = static_cast<uint8_t>(row.end.by);
        measure.length_class = row.end.length_class;
        if (row.waker.thread != 0) {
            measure.waker_thread = use(thread(row.waker.thread), last_hour());
            measure.waker_stack = stacks_.stack_id(row.waker);
        }
        if (row.end.lock != 0) {
            measure.lock_stack = stacks_.stack_id({.user_stack = row.end.lock});
        }
        add(row.end.by == ecap::EndedBy::kNothingYet ? kUnendedRows : kEndedRows, last_hour(),
            thread(row.waiter.thread), measure, true);
    }

    void add_resident(const Segment::Resident& size) {
        KnownThread& process = processes_[size.process];
        if (process.kind == 0) {
            process = describe({.process = size.process});
        }
        add(kResidentRows, last_hour(), process,
            {.value1 = size.bytes,
             .from_ns = unix_ns(size.from_ns),
             .length_ns = size.until_ns - size.from_ns},
            true);
    }

    const Segment& segment_;
    SegmentRow row_;
    SentRows& sent_;
    Batch& batch_;
    RecordingRow recording_;
    StackEncoder stacks_;
    std::vector<KnownThread> threads_;
    // As threads without an id.
    std::map<uint32_t, KnownThread> processes_;
    // Their index in `row_`.
    std::map<std::pair<std::string_view, uint32_t>, size_t> slices_;
};

}  // namespace

std::vector<uint32_t> encode_segment(const ecap::LoneSegment& segment, SegmentRow row,
                                     SentRows& sent, Batch& batch) {
    return SegmentEncoder(segment, std::move(row), sent, batch).encode();
}

}  // namespace ereport::fleet
