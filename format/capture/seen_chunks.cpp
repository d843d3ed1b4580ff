#include "format/capture/seen_chunks.h"

#include <algorithm>

#include "format/capture.pb.h"

namespace ecap {

std::optional<SegmentFingerprint> fingerprint_of(const pb::Chunk& chunk) {
    if (chunk.sequence() != chunk.segment()) {
        return std::nullopt;
    }
    return {{chunk.origin().start_unix_ns(), chunk.end_ns(), chunk.books().taken()}};
}

bool SeenChunks::repeats(const pb::Chunk& chunk, bool opens_segment) {
    if (opens_segment) {
        current_ = &segments_[{chunk.recording_id(), chunk.segment()}];
        if (const std::optional<SegmentFingerprint> own = fingerprint_of(chunk)) {
            current_->fingerprint = current_->fingerprint.value_or(*own);
            current_ = current_->fingerprint == own ? current_ : nullptr;
        }
    }
    if (!current_) {
        return false;
    }
    const uint64_t next = current_->next_sequence;
    current_->next_sequence = std::max(next, chunk.sequence() + 1);
    return chunk.sequence() < next;
}

}  // namespace ecap
