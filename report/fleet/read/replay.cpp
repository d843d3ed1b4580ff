#include "report/fleet/read/replay.h"

#include <map>
#include <utility>
#include <vector>

#include "report/fleet/read/segment_builder.h"

namespace ereport::fleet {
namespace {

using Rows = std::vector<std::pair<const Answer*, const Measure*>>;

struct RowsOfRecording {
    Rows merged;
    // Those whose times are exact, and which a report cuts to size.
    Rows spans;
    Rows blurred;
    // By the times of their segment.
    std::map<std::pair<uint64_t, uint64_t>, Rows> held;
};

std::map<uint64_t, RowsOfRecording> sort_out(const Selection& selection,
                                             const ShardAnswers& answers) {
    std::map<uint64_t, RowsOfRecording> all;
    for (const Answer& answer : answers.answers) {
        for (const Measure& row : answer.rows) {
            RowsOfRecording& own = all[answers.threads.at(row.thread).recording];
            Rows* rows = answer.lacks_detail                              ? &own.blurred
                         : answer.type == &kWaitEvent && row.ordinal != 0 ? &own.spans
                                                                          : &own.merged;
            if (answer.type && is_held(*answer.type)) {
                const Window& times = selection.segment_of_slice.at(row.slice);
                rows = &own.held[{times.from_ns, times.to_ns}];
            }
            rows->emplace_back(&answer, &row);
        }
    }
    return all;
}

}  // namespace

void replay(const Selection& selection, const ShardAnswers& answers, const StackStore& store,
            const std::function<void(const ecap::Segment&)>& on_segment) {
    SegmentBuilder builder(store, answers.threads);
    for (auto& [id, own] : sort_out(selection, answers)) {
        const Selection::Recording& recording = selection.recordings.at(id);
        const auto play = [&](const Rows& rows, const Window& times, bool has_spans,
                              bool is_blurred) {
            builder.begin(recording, times, is_blurred);
            builder.segment().origin.has_timeline &= has_spans;
            for (const auto& [answer, row] : rows) {
                builder.add(*answer, *row);
            }
            on_segment(builder.segment());
        };
        // First, as only the first of those that end together may tell of waits that go on.
        for (const Rows* rows : {&own.merged, &own.spans, &own.blurred}) {
            if (!rows->empty()) {
                play(*rows, recording.span, rows == &own.spans, rows == &own.blurred);
            }
        }
        if (!own.held.empty()) {
            own.held[{recording.last.from_ns, recording.last.to_ns}];
        }
        for (const auto& [times, rows] : own.held) {
            play(rows, {times.first, times.second}, false, false);
        }
    }
}

}  // namespace ereport::fleet
