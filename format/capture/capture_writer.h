#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "format/capture/capture_reader.h"
#include "format/capture/framing.h"

namespace ecap {

namespace pb {
class Capture;
class Chunk;
class Origin;
class Totals;
}  // namespace pb

struct Loss {
    std::string reason;
    uint64_t samples = 0;
    // What would have prevented it.
    std::string cure;
};

// What has become of the samples since the recording began.
struct RunningTotals {
    uint64_t taken = 0;
    uint64_t unwound_in_kernel = 0;
    uint64_t unwound_in_recorder = 0;
    // Only those that happened.
    std::vector<Loss> losses;

    uint64_t written() const { return unwound_in_kernel + unwound_in_recorder; }
    uint64_t lost() const;
};

// An EventNote of capture.proto, with its samples since the recording began.
struct RunningNote {
    std::string event;
    std::string reason;
    uint64_t samples = 0;
    std::string text;
};

// What ends with a chunk. Each includes those before it.
enum class Boundary { kChunk, kSegment, kFile, kRecording };

// An encoded chunk. Times count from the start of the recording.
struct EncodedChunk {
    std::string bytes;
    // For a chunk that ends a flight file: how it reads in the middle of the next one.
    std::string bytes_without_end;
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    bool starts_segment = false;
    bool ends_file = false;
    bool ends_recording = false;
    // What was written in it.
    uint64_t samples = 0;
};

// Completes chunks with what surrounds their tables, and encodes them.
class CaptureWriter {
public:
    // With `files_overlap`, a chunk that ends one file may be written again in the next.
    CaptureWriter(const Origin& origin, uint64_t recording_id, bool files_overlap);
    ~CaptureWriter();

    // An empty chunk, for the tables to be flushed into.
    pb::Chunk& begin();
    // For the chunk that has begun.
    void set_highest_weight(uint32_t weight);
    void set_notes(std::span<const RunningNote> notes);
    // Few chunks hold the cost, so it is measured only for those.
    EncodedChunk finish(uint64_t end_ns, Boundary boundary, const RunningTotals& totals,
                        std::span<const std::string> warnings,
                        const std::function<RecorderCost()>& measure_cost);

private:
    pb::Chunk& stamp(uint64_t end_ns);

    std::unique_ptr<pb::Origin> origin_;
    std::unique_ptr<pb::Totals> totals_;
    std::unique_ptr<pb::Capture> capture_;
    ChunkEncoder encoder_;
    uint64_t recording_id_;
    bool files_overlap_;
    uint64_t sequence_ = 0;
    uint64_t segment_ = 0;
    uint64_t end_ns_ = 0;
    std::set<std::string> warned_;
    // By event and reason.
    std::map<std::pair<std::string, std::string>, uint64_t> noted_samples_;
};

}  // namespace ecap
