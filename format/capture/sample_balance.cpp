#include "format/capture/sample_balance.h"

#include <fmt/format.h>

#include <algorithm>

namespace ecap {
namespace {

uint64_t growth(uint64_t before, uint64_t after) {
    return after - std::min(before, after);
}

uint64_t settled(const pb::Totals& running) {
    return growth(running.in_flight(), running.taken());
}

void lose(SampleTotals& totals, const std::string& reason, uint64_t samples,
          const std::string& cure) {
    if (samples > 0) {
        LostSamples& lost = totals.lost[reason];
        lost.samples += samples;
        lost.cure = cure;
    }
}

// The totals before a chunk with these `running` totals and samples, as near as the chunk itself
// can tell.
pb::Totals totals_before_chunk(const pb::Totals& running, uint64_t samples) {
    pb::Totals before = running;
    const uint64_t in_recorder = std::min(samples, running.unwound_in_recorder());
    before.set_taken(growth(samples, running.taken()));
    before.set_written(growth(samples, running.written()));
    before.set_unwound_in_recorder(running.unwound_in_recorder() - in_recorder);
    before.set_unwound_in_kernel(growth(samples - in_recorder, running.unwound_in_kernel()));
    return before;
}

}  // namespace

uint64_t SampleTotals::total_lost() const {
    uint64_t total = 0;
    for (const auto& [reason, loss] : lost) {
        total += loss.samples;
    }
    return total;
}

void SampleTotals::add(const SampleTotals& other) {
    taken += other.taken;
    samples += other.samples;
    unwound_in_kernel += other.unwound_in_kernel;
    unwound_in_recorder += other.unwound_in_recorder;
    for (const auto& [reason, loss] : other.lost) {
        lose(*this, reason, loss.samples, loss.cure);
    }
}

void SampleBalance::begin(const pb::Chunk& chunk, uint64_t samples) {
    if (chunk.sequence() == chunk.segment()) {
        start_ = chunk.books_before();
    } else if (chunk.segment() != 0 && !has_start_) {
        start_ = totals_before_chunk(chunk.books(), samples);
    }
}

void SampleBalance::add(const pb::Chunk& chunk, bool repeats) {
    if (repeats) {
        end_stretch();
    }
    is_in_stretch_ = !repeats;
    if (chunk.has_books()) {
        (repeats ? start_ : latest_) = chunk.books();
    }
}

SampleBalance SampleBalance::cut_before(const pb::Chunk& next) {
    if (next.sequence() == next.segment()) {
        latest_ = next.books_before();
    }
    SampleBalance rest;
    rest.start_ = rest.latest_ = latest_;
    rest.has_start_ = true;
    return rest;
}

void SampleBalance::end_stretch() {
    if (!is_in_stretch_) {
        return;
    }
    sum_.taken += growth(settled(start_), settled(latest_));
    sum_.unwound_in_kernel += growth(start_.unwound_in_kernel(), latest_.unwound_in_kernel());
    sum_.unwound_in_recorder += growth(start_.unwound_in_recorder(), latest_.unwound_in_recorder());
    written_ += growth(start_.written(), latest_.written());

    std::map<std::string, uint64_t> lost_before;
    for (const pb::Loss& loss : start_.lost()) {
        lost_before[loss.reason()] = loss.samples();
    }
    for (const pb::Loss& loss : latest_.lost()) {
        lose(sum_, loss.reason(), growth(lost_before[loss.reason()], loss.samples()), loss.cure());
    }
}

void SampleBalance::finish(CaptureSummary& summary) {
    end_stretch();
    SampleTotals& totals = summary.sample_totals;
    totals.add(sum_);
    if (!summary.clean_end && is_in_stretch_) {
        totals.taken += latest_.in_flight();
        lose(totals, "recorder_stopped", latest_.in_flight(),
             "stop erecord with SIGINT or SIGTERM, and copy the file once it has ended");
    }
    if (!summary.damage.empty()) {
        lose(totals, "damaged_capture", growth(totals.samples, written_),
             "get an undamaged copy of the file");
    }
    if (totals.taken != totals.samples + totals.total_lost()) {
        summary.damage.push_back(
            fmt::format("its books do not balance: {} samples taken, but {} found and {} lost",
                        totals.taken, totals.samples, totals.total_lost()));
    }
}

}  // namespace ecap
