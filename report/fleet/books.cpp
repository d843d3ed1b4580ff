#include "report/fleet/books.h"

#include <algorithm>
#include <array>

#include "report/fleet/terms.h"

namespace ereport::fleet {
namespace {

using ecap::CaptureSummary;

// By their bit in `identifying`.
constexpr std::array kIdentifying = {
    &CaptureSummary::has_process_names,  &CaptureSummary::has_arguments,
    &CaptureSummary::has_cgroups,        &CaptureSummary::has_directories,
    &CaptureSummary::has_load_addresses, &CaptureSummary::has_function_names,
    &CaptureSummary::has_request_labels};

// More chunks come first, then a copy without flaws, one that is not redacted, and more names.
uint64_t worth_of(const ecap::LoneSegment& segment) {
    const CaptureSummary& summary = segment.summary;
    uint64_t worth = std::min<uint64_t>(summary.chunks, 1U << 28);
    for (const bool is_better :
         {summary.damage.empty(), summary.clean_end, !summary.origin.redacted}) {
        worth = 2 * worth + (is_better ? 1 : 0);
    }
    return worth << 32 | segment.segment.names.size();
}

void put_event_books(const CaptureSummary& summary, SegmentRow& row) {
    for (const auto& [event, books] : summary.event_books) {
        row.other_events.push_back(event);
        row.other_samples.push_back(books.samples);
        const auto note = [&row](const std::string& reason, const ecap::LostSamples& lost) {
            row.note_events.push_back(row.other_events.back());
            row.note_reasons.push_back(reason);
            row.note_samples.push_back(lost.samples);
            row.note_texts.push_back(lost.cure);
        };
        for (const auto& [reason, lost] : books.lost) {
            note(reason, lost);
        }
        for (const std::string& remark : books.remarks) {
            note("", {0, remark});
        }
    }
}

void add_books(const SegmentRow& row, CaptureSummary& summary) {
    ecap::SampleTotals totals{
        row.taken, row.written, {}, row.unwound_in_kernel, row.unwound_in_recorder};
    for (size_t index = 0; index < row.lost_reasons.size(); ++index) {
        totals.lost[row.lost_reasons[index]] = {row.lost_samples.at(index),
                                                row.lost_cures.at(index)};
    }
    summary.sample_totals.add(totals);
    for (size_t index = 0; index < row.other_events.size(); ++index) {
        summary.event_books[row.other_events[index]].add({.samples = row.other_samples.at(index)});
    }
    for (size_t index = 0; index < row.note_events.size(); ++index) {
        ecap::EventBooks& books = summary.event_books[row.note_events[index]];
        if (const uint64_t lost = row.note_samples.at(index); lost != 0) {
            books.add({.lost = {{row.note_reasons.at(index), {lost, row.note_texts.at(index)}}}});
        } else {
            books.remarks.insert(row.note_texts.at(index));
        }
    }
}

void add_segment(const SegmentRow& row, CaptureSummary& summary) {
    summary.chunks += row.chunks;
    summary.last_sequence = row.last_sequence;
    summary.end_ns = row.end_ns;
    summary.highest_weight = std::max(summary.highest_weight, row.highest_weight);
    if (!row.health.empty()) {
        summary.cost = ecap::cost_from(row.health);
    }
    for (size_t bit = 0; bit < kIdentifying.size(); ++bit) {
        summary.*kIdentifying[bit] |= (row.identifying >> bit & 1) != 0;
    }
    for (const std::string& warning : row.warnings) {
        if (std::ranges::count(summary.recorder_warnings, warning) == 0) {
            summary.recorder_warnings.push_back(warning);
        }
    }
    uint64_t time_ns = row.start_ns;
    for (size_t index = 0; index + 1 < row.chunk_steps_ns.size(); index += 2) {
        const uint64_t start_ns = time_ns + row.chunk_steps_ns[index];
        time_ns = start_ns + row.chunk_steps_ns[index + 1];
        summary.chunk_times_ns.emplace_back(start_ns, time_ns);
    }
    add_books(row, summary);
}

}  // namespace

SegmentRow row_of(const ecap::LoneSegment& segment) {
    const CaptureSummary& summary = segment.summary;
    const ecap::SampleTotals& totals = summary.sample_totals;
    const uint64_t zero_ns = summary.origin.start_unix_ns;
    SegmentRow row{.day = day_of(zero_ns + summary.end_ns),
                   .start_ns = zero_ns + summary.start_ns,
                   .end_ns = zero_ns + summary.end_ns,
                   .recording_id = summary.recording_id,
                   .number = summary.first_sequence,
                   .worth = worth_of(segment),
                   .file = summary.name,
                   .opens_file = segment.opens_capture,
                   .chunks = summary.chunks,
                   .last_sequence = summary.last_sequence,
                   .clean_end = summary.clean_end,
                   .highest_weight = summary.highest_weight,
                   .taken = totals.taken,
                   .written = totals.samples,
                   .unwound_in_kernel = totals.unwound_in_kernel,
                   .unwound_in_recorder = totals.unwound_in_recorder,
                   .damage = summary.damage,
                   .warnings = summary.recorder_warnings,
                   .health = segment.health_row};
    for (size_t bit = 0; bit < kIdentifying.size(); ++bit) {
        row.identifying |= summary.*kIdentifying[bit] ? 1U << bit : 0;
    }
    for (const auto& [reason, lost] : totals.lost) {
        row.lost_reasons.push_back(reason);
        row.lost_samples.push_back(lost.samples);
        row.lost_cures.push_back(lost.cure);
    }
    put_event_books(summary, row);
    uint64_t time_ns = summary.start_ns;
    for (const auto& [start_ns, end_ns] : summary.chunk_times_ns) {
        row.chunk_steps_ns.insert(row.chunk_steps_ns.end(),
                                  {start_ns - time_ns, end_ns - start_ns});
        time_ns = end_ns;
    }
    return row;
}

CaptureSummary summary_of(const SegmentRow& row) {
    CaptureSummary summary{.name = row.file,
                           .recording_id = row.recording_id,
                           .first_sequence = row.number,
                           .start_ns = row.start_ns,
                           .clean_end = row.clean_end != 0,
                           .damage = row.damage};
    add_segment(row, summary);
    return summary;
}

void set_origin(CaptureSummary& summary, const ecap::Origin& origin) {
    summary.origin = origin;
    summary.start_ns -= origin.start_unix_ns;
    summary.end_ns -= origin.start_unix_ns;
    for (auto& [start_ns, end_ns] : summary.chunk_times_ns) {
        start_ns -= origin.start_unix_ns;
        end_ns -= origin.start_unix_ns;
    }
}

bool extend(CaptureSummary& summary, const SegmentRow& next) {
    if (!summary.intact() || !next.clean_end || !next.damage.empty() ||
        next.start_ns != summary.end_ns) {
        return false;
    }
    summary.files += next.opens_file;
    add_segment(next, summary);
    return true;
}

}  // namespace ereport::fleet
