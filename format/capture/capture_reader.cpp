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
#include "format/capture/summary_rows.h"

namespace ecap {
namespace {

constexpr size_t kMostDamageNotes = 100;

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

// What a reading of an input is for.
struct Reading {
    std::function<void(Segment&&)> on_segment;
    // With all of a LoneSegment but the segment.
    std::function<void(LoneSegment)> on_part;
    std::function<void(const pb::Chunk&, bool first_of_capture)> on_chunk;
    SeenChunks* seen = nullptr;
    bool cuts_at_segments = false;
};

// One capture: from a header to the next, or to the end of the input. Or one segment of that.
class Part {
public:
    Part(Input& input, const Reading& reading) : input_(input), reading_(reading) {
        input.charge(kCostOfCapture);
        summary_.name = input.name();
    }

    // Ends before `next`, and returns the part for that. Null where this one goes on with it.
    std::unique_ptr<Part> cut_before(const pb::Chunk& next) {
        if (!reading_.cuts_at_segments || !has_chunks() || next.segment() == segment_) {
            return nullptr;
        }
        check_heading(next, input_);
        take_origin(next);
        check_segment_is_new(next);
        note_missing_chunks(summary_.last_sequence + 1, next.segment());
        summary_.clean_end = true;
        auto rest = std::make_unique<Part>(input_, reading_);
        rest->opens_capture_ = false;
        rest->summary_.origin = summary_.origin;
        rest->origin_row_ = origin_row_;
        rest->balance_ = balance_.cut_before(next);
        return rest;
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
        take_origin(chunk);
        const bool opens_segment = !segment_reader_ || chunk.segment() != segment_;
        SeenChunks* seen = reading_.seen;
        const bool repeats =
            seen && seen->is_wanted(summary_.origin) && seen->repeats(chunk, opens_segment);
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
            health_row_ = chunk.health().SerializeAsString();
        }
        for (const std::string& warning : chunk.warnings()) {
            if (warnings_.size() < limits::kListEntries && warnings_.insert(warning).second) {
                summary_.recorder_warnings.push_back(warning);
            }
        }
        note_identifying_data(chunk, summary_);
    }

    void finish() {
        finish_segment();
        if (has_chunks() && !summary_.origin.known) {
            note_damage("its origin is lost, so CPU times assume the default rate of 99 Hz");
        }
        balance_.finish(summary_);
        reading_.on_part({.summary = std::move(summary_),
                          .opens_capture = opens_capture_,
                          .fingerprint = fingerprint_,
                          .origin_row = std::move(origin_row_),
                          .health_row = std::move(health_row_)});
    }

private:
    // Before the last segment goes out, which may have lost its own.
    void take_origin(const pb::Chunk& chunk) {
        if (chunk.has_origin() && !summary_.origin.known) {
            summary_.origin = origin_of(chunk.origin());
            origin_row_ = chunk.origin().SerializeAsString();
        }
    }

    void note_missing_chunks(uint64_t first, uint64_t end) {
        if (end == first + 1) {
            note_damage(fmt::format("chunk {} is missing", first));
        } else if (end != first) {
            note_damage(fmt::format("chunks {} to {} are missing", first, end - 1));
        }
    }

    void check_segment_is_new(const pb::Chunk& chunk) const {
        if (has_chunks() && chunk.segment() <= summary_.last_sequence) {
            throw input_.refusal("a chunk belongs to a segment that has ended");
        }
    }

    SegmentReader& add_tables(const pb::Chunk& chunk, bool opens_segment) {
        const uint64_t expected = has_chunks() ? summary_.last_sequence + 1 : chunk.segment();
        note_missing_chunks(expected, chunk.sequence());
        if (opens_segment) {
            check_segment_is_new(chunk);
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
        fingerprint_ = fingerprint_of(chunk);
        // Earlier samples may as well be in an earlier file of the recording.
        if (opens_capture_ && chunk.segment() != 0 &&
            summary_.damage.size() > notes_before_header_) {
            note_damage("the samples before its first readable chunk cannot be counted");
        }
    }

    void finish_segment() {
        if (!segment_reader_) {
            return;
        }
        Segment segment = std::move(*segment_reader_).finish();
        segment_reader_.reset();
        input_.charge(origin_row_.size() +
                      summary_.origin.labels.size() * sizeof(Labels::value_type));
        segment.recording_id = summary_.recording_id;
        segment.origin = summary_.origin;
        summary_.sample_totals.samples += count_samples(segment);
        add_event_samples(segment, summary_);
        reading_.on_segment(std::move(segment));
    }

    Input& input_;
    const Reading& reading_;
    CaptureSummary summary_;
    bool has_header_ = false;
    size_t notes_before_header_ = 0;
    bool opens_capture_ = true;
    std::optional<SegmentFingerprint> fingerprint_;
    std::string origin_row_;
    std::string health_row_;
    std::unique_ptr<SegmentReader> segment_reader_;
    uint64_t segment_ = 0;
    SampleBalance balance_;
    std::set<std::string> warnings_;
};

void read_parts(Input& input, const Reading& reading) {
    ChunkReader reader(input);
    std::unique_ptr<Part> part;
    const auto begin_part = [&] {
        if (part) {
            part->finish();
        }
        part = std::make_unique<Part>(input, reading);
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
            } else if (std::unique_ptr<Part> rest = part->cut_before(reader.chunk())) {
                std::exchange(part, std::move(rest))->finish();
            }
            const bool is_first = !part->has_chunks();
            part->add(reader.chunk());
            if (reading.on_chunk) {
                reading.on_chunk(reader.chunk(), is_first);
            }
        }
    }
    begin_part();
}

std::vector<CaptureSummary> read_summaries(Input& input, Reading reading) {
    std::vector<CaptureSummary> summaries;
    reading.on_part = [&](LoneSegment part) { summaries.push_back(std::move(part.summary)); };
    read_parts(input, reading);
    return summaries;
}

}  // namespace

std::vector<CaptureSummary> read_capture(
    Input& input, const std::function<void(const Segment&)>& on_segment,
    const std::function<void(const pb::Chunk&, bool first_of_capture)>& on_chunk) {
    return read_summaries(input, {.on_segment = on_segment, .on_chunk = on_chunk});
}

std::vector<CaptureSummary> read_new_events(Input& input, SeenChunks& seen,
                                            const std::function<void(const Segment&)>& on_segment) {
    return read_summaries(input, {.on_segment = on_segment, .seen = &seen});
}

void read_lone_segments(Input& input, const std::function<void(LoneSegment)>& on_segment) {
    Segment latest;
    read_parts(input, {.on_segment = [&](Segment&& segment) { latest = std::move(segment); },
                       .on_part =
                           [&](LoneSegment part) {
                               part.segment = std::exchange(latest, {});
                               on_segment(std::move(part));
                           },
                       .cuts_at_segments = true});
}

}  // namespace ecap
