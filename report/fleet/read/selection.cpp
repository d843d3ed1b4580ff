#include "report/fleet/read/selection.h"

#include <algorithm>

#include "report/fleet/books.h"
#include "report/fleet/terms.h"

namespace ereport::fleet {
namespace {

// Which event is the first is known only once all shards have answered.
bool may_be_wanted(std::string_view event, const LoadOptions& options) {
    if (event == kResidentRows) {
        return options.detail.residents;
    }
    if (options.with_all_events || options.with_ratio || !options.event) {
        return true;
    }
    return event == options.event->name ||
           (options.event->has_causes &&
            (event == kEndedRows || event == kUnendedRows || event == kWaitEvent.name));
}

}  // namespace

std::set<uint64_t> Selection::recordings_with_samples(const LoadOptions& options) const {
    std::set<uint64_t> ids;
    for (const auto& [event, of_event] : slices) {
        if (may_be_wanted(event, options)) {
            for (const Slice& slice : of_event) {
                ids.insert(slice.recording);
            }
        }
    }
    return ids;
}

Selection select_segments(Server& shard, const std::string& condition,
                          const std::optional<Window>& window, const LoadOptions& options) {
    Selection selection;
    // By capture.
    std::vector<uint64_t> ids;
    const auto is_wanted = [&](std::string_view event, uint32_t hour) {
        // A wait reaches back from its time.
        const bool is_bound_to_hour = can_roll_up(event) && event != kWaitEvent.name;
        return window && may_be_wanted(event, options) && hour >= hour_of(window->from_ns) &&
               (!is_bound_to_hour || hour * ecap::kSecond < window->to_ns);
    };
    const Detail detail = options.full_detail();
    for_each_segment(
        shard, {condition, detail.process, detail.time_in_bins}, [&](const SegmentRow& row) {
            if (ids.empty() || ids.back() != row.recording ||
                !extend(selection.captures.back(), row)) {
                ids.push_back(row.recording);
                selection.captures.push_back(summary_of(row));
            }
            const Window times{row.start_ns, row.end_ns};
            Selection::Recording& recording =
                selection.recordings
                    .try_emplace(
                        row.recording,
                        Selection::Recording{.recording_id = row.recording_id, .span = times})
                    .first->second;
            recording.span.to_ns = row.end_ns;
            recording.last = times;
            add_slices(row, is_wanted, selection.slices);
            for (size_t index = 0; index < row.slices.size(); ++index) {
                if (const std::string& event = row.slice_events.at(index);
                    (event == kHeldEvent.name || event == kUnendedRows) &&
                    is_wanted(event, row.slice_hours.at(index))) {
                    selection.segment_of_slice[row.slices[index]] = times;
                }
            }
        });
    const Recordings rows = read_recordings(shard, ids);
    set_cohorts(rows, selection.slices);
    for (auto& [id, recording] : selection.recordings) {
        recording.origin = ecap::origin_from(rows.at(id).origin);
        recording.lot = rows.at(id).lot;
    }
    for (size_t index = 0; index < ids.size(); ++index) {
        set_origin(selection.captures[index], selection.recordings.at(ids[index]).origin);
    }
    return selection;
}

}  // namespace ereport::fleet
