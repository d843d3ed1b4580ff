#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

namespace ecap {

namespace pb {
class Chunk;
}
struct Origin;

// The clones of a virtual machine go on with one recording's id, but not with its chunks.
using SegmentFingerprint = std::array<uint64_t, 3>;
// Empty unless the chunk is the first of its segment.
std::optional<SegmentFingerprint> fingerprint_of(const pb::Chunk& chunk);

// The chunks that earlier captures have brought, as two dumps of one flight recorder share some. A
// file begins with a segment, so what it shares of one is always its start.
class SeenChunks {
public:
    // A copy that will be left out, as a redacted one may be by its host, must claim no chunk.
    std::function<bool(const Origin&)> is_wanted = [](const Origin&) { return true; };

    // Notes the chunk, and tells whether it is a repeat. `opens_segment` is for the first that a
    // capture has of its segment.
    bool repeats(const pb::Chunk& chunk, bool opens_segment);

private:
    struct SeenSegment {
        // Of its first chunk, unless damage took that.
        std::optional<SegmentFingerprint> fingerprint;
        uint64_t next_sequence = 0;
    };

    // By recording and segment.
    std::map<std::pair<uint64_t, uint64_t>, SeenSegment> segments_;
    // Null while the segment that is being read only has another's number.
    SeenSegment* current_ = nullptr;
};

}  // namespace ecap
