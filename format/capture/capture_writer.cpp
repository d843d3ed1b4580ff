#include "format/capture/capture_writer.h"

#include <utility>

#include "format/base/limits.h"
#include "format/capture.pb.h"

namespace ecap {

namespace {

constexpr uint64_t kChunksPerHealth = 10;

void fill_origin(const Origin& origin, pb::Origin& row) {
    row.set_recorder_version(origin.recorder_version);
    row.set_start_unix_ns(origin.start_unix_ns);
    row.set_frequency_hz(origin.frequency_hz);
    row.set_period_ns(origin.period_ns);
    row.set_host_name(origin.host_name);
    row.set_kernel_release(origin.kernel_release);
    row.set_architecture(origin.architecture);
    row.set_cpu_model(origin.cpu_model);
    row.set_sampled_cpus(origin.sampled_cpus);
    row.set_target(limits::cut(origin.target));
    for (const auto& [key, value] : origin.labels) {
        pb::Label& label = *row.add_labels();
        label.set_key(key);
        label.set_value(value);
    }
    row.set_max_depth(origin.max_depth);
    row.set_backend(origin.backend);
    row.set_unwind(origin.unwind);
    row.set_has_timeline(origin.has_timeline);
    row.set_redacted(origin.redacted);
    for (size_t series = 0; series < kSeriesCount; ++series) {
        set_recorded(row, series, origin.has_series[series]);
    }
    row.set_alloc_interval_bytes(origin.interval_bytes);
    for (const auto& [name, period] : origin.counters) {
        pb::Counter& counter = *row.add_counters();
        counter.set_name(name);
        counter.set_period(period);
    }
    row.set_has_ended_waits(origin.has_ended_waits);
    row.set_waker_threshold_ns(origin.waker_threshold_ns);
    for (const std::string& key : origin.request_label_keys) {
        row.add_request_label_keys(key);
    }
}

void fill_totals(const RunningTotals& totals, pb::Totals& row) {
    row.Clear();
    row.set_taken(totals.taken);
    row.set_written(totals.written());
    row.set_in_flight(totals.taken - totals.written() - totals.lost());
    row.set_unwound_in_kernel(totals.unwound_in_kernel);
    row.set_unwound_in_recorder(totals.unwound_in_recorder);
    for (const Loss& loss : totals.losses) {
        pb::Loss& lost = *row.add_lost();
        lost.set_reason(loss.reason);
        lost.set_samples(loss.samples);
        lost.set_cure(loss.cure);
    }
}

void fill_health(const RecorderCost& cost, pb::Health& health) {
    health.set_recorder_cpu_ns(cost.cpu_ns);
    health.set_bpf_cpu_ns(cost.bpf_cpu_ns);
    health.set_peak_rss_bytes(cost.peak_rss_bytes);
    for (const RecorderCost::Map& map : cost.maps) {
        pb::MapUse& row = *health.add_maps();
        row.set_name(map.name);
        row.set_capacity(map.capacity);
        row.set_peak(map.peak);
        row.set_memory_bytes(map.memory_bytes);
    }
}

}  // namespace

uint64_t RunningTotals::lost() const {
    uint64_t total = 0;
    for (const Loss& loss : losses) {
        total += loss.samples;
    }
    return total;
}

CaptureWriter::CaptureWriter(const Origin& origin, uint64_t recording_id, bool files_overlap)
    : origin_(std::make_unique<pb::Origin>()),
      totals_(std::make_unique<pb::Totals>()),
      capture_(std::make_unique<pb::Capture>()),
      recording_id_(recording_id),
      files_overlap_(files_overlap) {
    fill_origin(origin, *origin_);
    capture_->add_chunks();
}

CaptureWriter::~CaptureWriter() = default;

pb::Chunk& CaptureWriter::begin() {
    *capture_->mutable_chunks(0) = {};
    return *capture_->mutable_chunks(0);
}

void CaptureWriter::set_highest_weight(uint32_t weight) {
    capture_->mutable_chunks(0)->set_highest_weight(weight > 1 ? weight : 0);
}

void CaptureWriter::set_notes(std::span<const RunningNote> notes) {
    for (const RunningNote& note : notes) {
        const uint64_t before =
            note.samples == 0
                ? 0
                : std::exchange(noted_samples_[{note.event, note.reason}], note.samples);
        if (note.samples == 0 ? warned_.insert(note.text).second : note.samples > before) {
            pb::EventNote& row = *capture_->mutable_chunks(0)->add_event_notes();
            row.set_event(note.event);
            row.set_reason(note.reason);
            row.set_samples(note.samples - before);
            row.set_text(limits::cut(note.text));
        }
    }
}

pb::Chunk& CaptureWriter::stamp(uint64_t end_ns) {
    pb::Chunk& chunk = *capture_->mutable_chunks(0);
    chunk.set_recording_id(recording_id_);
    chunk.set_sequence(sequence_);
    chunk.set_segment(segment_);
    chunk.set_start_ns(std::exchange(end_ns_, end_ns));
    chunk.set_end_ns(end_ns);
    if (sequence_ == segment_) {
        *chunk.mutable_origin() = *origin_;
        *chunk.mutable_books_before() = *totals_;
    }
    return chunk;
}

EncodedChunk CaptureWriter::finish(uint64_t end_ns, Boundary boundary, const RunningTotals& totals,
                                   std::span<const std::string> warnings,
                                   const std::function<RecorderCost()>& measure_cost) {
    const bool ends_segment = boundary >= Boundary::kSegment;
    pb::Chunk& chunk = stamp(end_ns);
    chunk.set_last(boundary >= Boundary::kFile);
    EncodedChunk encoded{.start_ns = chunk.start_ns(),
                         .end_ns = end_ns,
                         .starts_segment = sequence_ == segment_,
                         .ends_file = chunk.last(),
                         .ends_recording = boundary == Boundary::kRecording,
                         .samples = totals.written() - totals_->written()};
    fill_totals(totals, *totals_);
    *chunk.mutable_books() = *totals_;
    if (ends_segment || (sequence_ - segment_) % kChunksPerHealth == 0) {
        fill_health(measure_cost(), *chunk.mutable_health());
    }
    for (const std::string& warning : warnings) {
        if (warned_.insert(warning).second) {
            chunk.add_warnings(limits::cut(warning));
        }
    }
    encoded.bytes = encoder_.encode(*capture_);
    if (files_overlap_ && boundary == Boundary::kFile) {
        chunk.set_last(false);
        encoded.bytes_without_end = encoder_.encode(*capture_);
    }
    ++sequence_;
    if (ends_segment) {
        segment_ = sequence_;
        warned_.clear();
    }
    return encoded;
}

}  // namespace ecap
