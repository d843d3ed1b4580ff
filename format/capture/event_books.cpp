#include "format/capture/event_books.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/limits.h"
#include "format/capture.pb.h"
#include "format/capture/reading_cost.h"

namespace ecap {
namespace {

// No recording comes near the limit, so sums may stop there instead of wrapping.
void add_to(uint64_t& sum, uint64_t more) {
    sum = std::min(sum + std::min(more, limits::kQuantity), limits::kQuantity);
}

// Its last value then tells from how many samples.
bool is_estimated(size_t series) {
    return kSeries[series].value_past_limit == kSizePastLimit;
}

}  // namespace

uint64_t EventBooks::total_lost() const {
    uint64_t total = 0;
    for (const auto& [reason, loss] : lost) {
        add_to(total, loss.samples);
    }
    return total;
}

void EventBooks::add(const EventBooks& other) {
    add_to(samples, other.samples);
    for (const auto& [reason, loss] : other.lost) {
        add_to(lost[reason].samples, loss.samples);
        lost[reason].cure = loss.cure;
    }
    remarks.insert(other.remarks.begin(), other.remarks.end());
}

void add_event_notes(const pb::Chunk& chunk, Input& input, CaptureSummary& summary) {
    input.charge(chunk.event_notes_size() * kCostOfListEntry);
    for (const pb::EventNote& note : chunk.event_notes()) {
        if (std::ranges::count(kSeriesNames, note.event()) == 0 &&
            !summary.origin.find_counter(note.event())) {
            continue;
        }
        EventBooks& books = summary.event_books[note.event()];
        if (note.samples() > 0) {
            books.add({.lost = {{note.reason(), {note.samples(), note.text()}}}});
        } else if (books.remarks.size() < limits::kListEntries) {
            books.remarks.insert(note.text().empty() ? note.reason() : note.text());
        }
        if (books.lost.size() > limits::kListEntries) {
            throw input.refusal(
                fmt::format("a list is longer than the limit of {}", limits::kListEntries));
        }
    }
}

void add_event_samples(const Segment& segment, CaptureSummary& summary) {
    for (size_t series = 0; series < kSeriesCount; ++series) {
        const Segment::Series& kept = segment.series[series];
        if (kSeries[series].counts_as_samples || kSeries[series].is_held || kept.rows.empty()) {
            continue;
        }
        uint64_t& samples = summary.event_books[std::string(kSeriesNames[series])].samples;
        for (size_t row = 0; row < kept.rows.size(); ++row) {
            add_to(samples, is_estimated(series) ? kept.values[row].back() : kept.rows[row].count);
        }
    }
    for (const auto& [name, kept] : segment.counted) {
        for (const Segment::Sample& row : kept.rows) {
            add_to(summary.event_books[name].samples, row.count);
        }
    }
}

}  // namespace ecap
