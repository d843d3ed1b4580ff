#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "format/capture/input.h"
#include "format/capture/seen_chunks.h"
#include "format/capture/segment.h"

namespace ecap {

namespace pb {
class Chunk;
}

struct LostSamples {
    uint64_t samples = 0;
    std::string cure;
};

// One capture's share of the recorder's running totals: taken = samples + lost.
struct SampleTotals {
    uint64_t taken = 0;
    uint64_t samples = 0;                     // that could be read
    std::map<std::string, LostSamples> lost;  // by reason, none of them 0
    uint64_t unwound_in_kernel = 0;
    uint64_t unwound_in_recorder = 0;

    uint64_t total_lost() const;
    void add(const SampleTotals& other);
};

// The books of a series that the running totals do not count.
struct EventBooks {
    // Real ones, and not what they stand for. The held series takes none of its own.
    uint64_t samples = 0;
    std::map<std::string, LostSamples> lost;  // by reason, none of them 0
    std::set<std::string> remarks;

    uint64_t total_lost() const;
    void add(const EventBooks& other);
};

struct RecorderCost {
    struct Map {
        std::string name;
        uint64_t capacity = 0;
        uint64_t peak = 0;
        uint64_t memory_bytes = 0;
    };
    uint64_t cpu_ns = 0;
    uint64_t bpf_cpu_ns = 0;
    uint64_t peak_rss_bytes = 0;
    std::vector<Map> maps;
};

// Everything about a capture but its samples.
struct CaptureSummary {
    std::string name;
    // More than one where it stands for a series of a recording's files.
    uint64_t files = 1;
    uint64_t recording_id = 0;
    Origin origin;
    uint64_t chunks = 0;  // that could be read
    uint64_t first_sequence = 0;
    uint64_t last_sequence = 0;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    // The start and the end of each chunk that could be read.
    std::vector<std::pair<uint64_t, uint64_t>> chunk_times_ns;
    bool clean_end = false;
    // The chunks that an earlier capture had too, which `sample_totals` leaves out.
    uint64_t repeated_chunks = 0;
    SampleTotals sample_totals;
    // By the event's name, and without those chunks too.
    std::map<std::string, EventBooks, std::less<>> event_books;
    // The most that one sample counts as.
    uint32_t highest_weight = 1;
    RecorderCost cost;
    std::vector<std::string> recorder_warnings;
    // Each thing that is wrong with it, in words. An unclean end is not among them.
    std::vector<std::string> damage;

    // Of the samples that were really taken.
    double lowest_frequency_hz() const { return 1.0 * origin.frequency_hz / highest_weight; }

    bool has_process_names = false;
    bool has_arguments = false;
    bool has_cgroups = false;
    bool has_directories = false;
    bool has_load_addresses = false;
    bool has_function_names = false;
    bool has_request_labels = false;

    bool intact() const { return clean_end && damage.empty(); }
};

// Reads to the end, holding one segment at a time. Returns a summary for each capture in the input:
// more than one where files were joined. Damage is a value; an input that is no capture, is past a
// limit or breaks the format's rules is an Error.
// `on_chunk` sees each chunk that passed the checks, after the segment before it and before its
// own.
std::vector<CaptureSummary> read_capture(
    Input& input, const std::function<void(const Segment&)>& on_segment,
    const std::function<void(const pb::Chunk&, bool first_of_capture)>& on_chunk = {});

// Likewise, without the events of chunks that have been `seen`.
std::vector<CaptureSummary> read_new_events(Input& input, SeenChunks& seen,
                                            const std::function<void(const Segment&)>& on_segment);

// A segment, with a summary as if it were a file of its own. The books of a capture's segments add
// up to its own.
struct LoneSegment {
    // Blank where the summary has no chunks, and only tells of damage.
    Segment segment;
    CaptureSummary summary;
    bool opens_capture = false;
    // Empty where damage took its first chunk.
    std::optional<SegmentFingerprint> fingerprint;
    // As they are encoded, for origin_from() and cost_from().
    std::string origin_row;
    std::string health_row;
};

void read_lone_segments(Input& input, const std::function<void(LoneSegment)>& on_segment);

// Blank for bytes that are no such row.
Origin origin_from(const std::string& origin_row);
RecorderCost cost_from(const std::string& health_row);

}  // namespace ecap
