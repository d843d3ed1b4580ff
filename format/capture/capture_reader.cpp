#include "format/capture/capture_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "format/base/limits.h"
#include "format/capture.pb.h"
#include "format/capture/chunk_reader.h"
#include "format/capture/event_books.h"
#include "format/capture/reading_cost.h"
#include "format/capture/sample_balance.h"
#include "format/capture/segment_reader.h"

namespace ecap {
namespace {

constexpr size_t kMostDamageNotes = 100;

Origin origin_of(const pb::Origin& row) {
    Origin origin{
        .known = true,
        .recorder_version = row.recorder_version(),
        .start_unix_ns = row.start_unix_ns(),
        .frequency_hz = row.frequency_hz(),
        .period_ns = row.period_ns(),
        .host_name = row.host_name(),
        .kernel_release = row.kernel_release(),
        .architecture = row.architecture(),
        .cpu_model = row.cpu_model(),
        .sampled_cpus = row.sampled_cpus(),
        .target = row.target(),
        .max_depth = row.max_depth(),
        .backend = row.backend(),
        .unwind = row.unwind(),
        .has_timeline = row.has_timeline(),
        .interval_bytes = row.alloc_interval_bytes(),
        .redacted = row.redacted(),
        .has_ended_waits = row.has_ended_waits(),
        .waker_threshold_ns = row.waker_threshold_ns(),
        .request_label_keys = {row.request_label_keys().begin(), row.request_label_keys().end()},
    };
    for (const pb::Counter& counter : row.counters()) {
        origin.counters.push_back({counter.name(), counter.period()});
    }
    for (size_t series = 0; series < kSeriesCount; ++series) {
        origin.has_series[series] = is_recorded(row, series);
    }
    for (const pb::Label& label : row.labels()) {
        origin.labels.emplace_back(label.key(), label.value());
    }
    return origin;
}

RecorderCost cost_of(const pb::Health& health) {
    RecorderCost cost{health.recorder_cpu_ns(), health.bpf_cpu_ns(), health.peak_rss_bytes()};
    for (const pb::MapUse& map : health.maps()) {
        cost.maps.push_back({map.name(), map.capacity(), map.peak(), map.memory_bytes()});
    }
    return cost;
}

void check_heading(const pb::Chunk& chunk, Input& input) {
    const int longest_list =
        std::max({chunk.origin().labels_size(), chunk.books().lost_size(), chunk.warnings_size(),
                  chunk.books_before().lost_size(), chunk.health().maps_size(),
                  chunk.origin().request_label_keys_size()});
    if (std::cmp_greater(longest_list, limits::kListEntries)) {
        throw input.refusal(
            fmt::format("a list is longer than the limit of {}", limits::kListEntries));
    }
    if (std::cmp_greater(chunk.origin().counters_size(), limits::kCounters)) {
        throw input.refusal(
            fmt::format("it has more counters than the limit of {}", limits::kCounters));
    }
    input.charge(longest_list * kCostOfListEntry);
    if (std::max({chunk.sequence(), chunk.origin().start_unix_ns(), chunk.origin().period_ns(),
                  chunk.books().taken(), chunk.books().in_flight()}) >= limits::kQuantity) {
        throw input.refusal("a time or a total is past the limit of 2^62");
    }
    if (chunk.segment() > chunk.sequence()) {
        throw input.refusal("a chunk comes before the start of its segment");
    }
    if (chunk.has_origin() && chunk.origin().period_ns() == 0) {
        throw input.refusal("its sampling period is 0");
    }
}

void note_identifying_data(const pb::Chunk& chunk, CaptureSummary& summary) {
    const auto has_directory = [](const std::string& path) { return path.find('/') != path.npos; };
    for (const pb::Process& process : chunk.processes()) {
        summary.has_process_names = true;
        summary.has_arguments |= process.arguments_size() > 0;
        summary.has_cgroups |= !process.cgroup().empty() || !process.container_id().empty();
    }
    for (const pb::Thread& thread : chunk.threads()) {
        summary.has_request_labels |= thread.labels_size() > 0;
    }
    for (const pb::Module& module : chunk.modules()) {
        summary.has_directories |= has_directory(module.path());
    }
    for (const pb::Function& function : chunk.functions()) {
        summary.has_directories |= has_directory(function.file());
        summary.has_function_names = true;
    }
    for (const pb::Mapping& mapping : chunk.mappings()) {
        summary.has_load_addresses |= mapping.start() != 0;
    }
}

uint64_t count_samples(const Segment& segment) {
    uint64_t samples = 0;
    for (size_t series = 0; series < kSeriesCount; ++series) {
        if (kSeries[series].counts_as_samples) {
            for (const Segment::Sample& row : segment.series[series].rows) {
                samples += row.count;
            }
        }
    }
    return samples;
}

// One capture: from a header to the next, or to the end of the input.
class Part {
public:
    Part(Input& input, SeenChunks* seen, const std::function<void(const Segment&)>& on_segment)
        : input_(input), seen_(seen), on_segment_(on_segment) {
        input.charge(kCostOfCapture);
        summary_.name = input.name();
    }

    bool has_chunks() const { return summary_.chunks > 0; }

    // False where a header here opens another capture. Bytes before the first one, such as a login
    // banner, are damage of the capture that follows and not a capture of their own.
    bool take_header() {
        if (has_chunks() || std::exchange(has_header_, true)) {
            return false;
        }
        notes_before_header_ = summary_.damage.size();
        return true;
    }

    // False for a chunk of another capture, whose header was lost.
    bool continues_with(const pb::Chunk& chunk) const {
        return !has_chunks() ||
               (!summary_.clean_end && chunk.recording_id() == summary_.recording_id &&
                chunk.sequence() > summary_.last_sequence);
    }

    void note_damage(std::string what) {
        if (summary_.damage.size() < kMostDamageNotes) {
            summary_.damage.push_back(std::move(what));
        } else {
            summary_.damage.back() = "and more";
        }
    }

    void add(const pb::Chunk& chunk) {
        check_heading(chunk, input_);
        // Before the last segment goes out, which may have lost its own.
        if (chunk.has_origin() && !summary_.origin.known) {
            summary_.origin = origin_of(chunk.origin());
            origin_bytes_ = chunk.origin().ByteSizeLong() +
                            summary_.origin.labels.size() * sizeof(Labels::value_type);
        }
        const bool opens_segment = !segment_reader_ || chunk.segment() != segment_;
        const bool repeats =
            seen_ && seen_->is_wanted(summary_.origin) && seen_->repeats(chunk, opens_segment);
        SegmentReader& segment = add_tables(chunk, opens_segment);
        const uint64_t samples = segment.add_events(chunk, repeats);
        if (!repeats) {
            add_event_notes(chunk, input_, summary_);
        }
        if (!has_chunks()) {
            begin(chunk, samples);
        }
        balance_.add(chunk, repeats);
        summary_.repeated_chunks += repeats ? 1 : 0;
        ++summary_.chunks;
        summary_.last_sequence = chunk.sequence();
        summary_.end_ns = std::max(summary_.end_ns, chunk.end_ns());
        summary_.chunk_times_ns.emplace_back(chunk.start_ns(), chunk.end_ns());
        summary_.clean_end = chunk.last();
        summary_.highest_weight = std::max(summary_.highest_weight, chunk.highest_weight());
        if (chunk.has_health()) {
            summary_.cost = cost_of(chunk.health());
        }
        for (const std::string& warning : chunk.warnings()) {
            if (warnings_.size() < limits::kListEntries && warnings_.insert(warning).second) {
                summary_.recorder_warnings.push_back(warning);
            }
        }
        note_identifying_data(chunk, summary_);
    }

    CaptureSummary finish() {
        finish_segment();
        if (has_chunks() && !summary_.origin.known) {
            note_damage("its origin is lost, so CPU times assume the default rate of 99 Hz");
        }
        balance_.finish(summary_);
        return std::move(summary_);
    }

private:
    SegmentReader& add_tables(const pb::Chunk& chunk, bool opens_segment) {
        const uint64_t expected = has_chunks() ? summary_.last_sequence + 1 : chunk.segment();
        if (chunk.sequence() == expected + 1) {
            note_damage(fmt::format("chunk {} is missing", expected));
        } else if (chunk.sequence() != expected) {
            note_damage(fmt::format("chunks {} to {} are missing", expected, chunk.sequence() - 1));
        }
        if (opens_segment) {
            if (chunk.segment() < expected) {
                throw input_.refusal("a chunk belongs to a segment that has ended");
            }
            finish_segment();
            segment_reader_ = std::make_unique<SegmentReader>(input_);
            segment_ = chunk.segment();
        }
        segment_reader_->add_tables(chunk, chunk.sequence() != std::max(expected, segment_));
        return *segment_reader_;
    }

    void begin(const pb::Chunk& chunk, uint64_t samples) {
        summary_.recording_id = chunk.recording_id();
        summary_.first_sequence = chunk.segment();
        summary_.start_ns = chunk.segment() == 0 && chunk.sequence() != 0 ? 0 : chunk.start_ns();
        balance_.begin(chunk, samples);
        // Earlier samples may as well be in an earlier file of the recording.
        if (chunk.segment() != 0 && summary_.damage.size() > notes_before_header_) {
            note_damage("the samples before its first readable chunk cannot be counted");
        }
    }

    void finish_segment() {
        if (!segment_reader_) {
            return;
        }
        Segment segment = std::move(*segment_reader_).finish();
        segment_reader_.reset();
        input_.charge(origin_bytes_);
        segment.recording_id = summary_.recording_id;
        segment.origin = summary_.origin;
        summary_.sample_totals.samples += count_samples(segment);
        add_event_samples(segment, summary_);
        on_segment_(segment);
    }

    Input& input_;
    SeenChunks* seen_;
    const std::function<void(const Segment&)>& on_segment_;
    CaptureSummary summary_;
    bool has_header_ = false;
    size_t notes_before_header_ = 0;
    size_t origin_bytes_ = 0;
    std::unique_ptr<SegmentReader> segment_reader_;
    uint64_t segment_ = 0;
    SampleBalance balance_;
    std::set<std::string> warnings_;
};

std::vector<CaptureSummary> read_parts(
    Input& input, SeenChunks* seen, const std::function<void(const Segment&)>& on_segment,
    const std::function<void(const pb::Chunk&, bool first_of_capture)>& on_chunk) {
    std::vector<CaptureSummary> summaries;
    ChunkReader reader(input);
    std::unique_ptr<Part> part;
    const auto begin_part = [&] {
        if (part) {
            summaries.push_back(part->finish());
        }
        part = std::make_unique<Part>(input, seen, on_segment);
    };
    using Found = ChunkReader::Found;
    for (Found found = reader.next(); found != Found::kEnd; found = reader.next()) {
        if (!part) {
            begin_part();
        }
        while (found == Found::kHeader && !part->take_header()) {
            begin_part();
        }
        if (found == Found::kDamage) {
            part->note_damage(reader.damage());
        } else if (found == Found::kChunk) {
            if (!part->continues_with(reader.chunk())) {
                begin_part();
                part->note_damage("its header is missing");
            }
            const bool is_first = !part->has_chunks();
            part->add(reader.chunk());
            if (on_chunk) {
                on_chunk(reader.chunk(), is_first);
            }
        }
    }
    begin_part();
    return summaries;
}

}  // namespace

std::vector<CaptureSummary> read_capture(
    Input& input, const std::function<void(const Segment&)>& on_segment,
    const std::function<void(const pb::Chunk&, bool first_of_capture)>& on_chunk) {
    return read_parts(input, nullptr, on_segment, on_chunk);
}

std::vector<CaptureSummary> read_new_events(Input& input, SeenChunks& seen,
                                            const std::function<void(const Segment&)>& on_segment) {
    return read_parts(input, &seen, on_segment, {});
}

}  // namespace ecap
