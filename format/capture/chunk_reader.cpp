#include "format/capture/chunk_reader.h"

#include <fmt/format.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "format/base/limits.h"
#include "format/base/units.h"
#include "format/capture.pb.h"
#include "format/capture/foreign.h"
#include "format/capture/framing.h"
#include "format/capture/wire.h"

namespace ecap {
namespace {

constexpr std::string_view kFrameMagic = "\x28\xb5\x2f\xfd";
constexpr size_t kStepBytes = size_t{16} << 10;
// How far to look for a first chunk in a file that has no header.
constexpr uint64_t kSearchBytes = uint64_t{1} << 20;
// A version from here up is a damaged header, not a later release's.
constexpr uint32_t kImplausibleVersion = 1U << 16;

uint32_t little_endian(std::string_view bytes) {
    uint32_t value = 0;
    for (size_t i = 0; i < sizeof value; ++i) {
        value |= uint32_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    }
    return value;
}

bool is_checksummed_frame(std::string_view start) {
    constexpr char kChecksumFlag = 4;
    return start.size() > kFrameMagic.size() && start.starts_with(kFrameMagic) &&
           (start[kFrameMagic.size()] & kChecksumFlag) != 0;
}

}  // namespace

ChunkReader::ChunkReader(Input& input)
    : input_(input),
      context_(ZSTD_createDCtx(), ZSTD_freeDCtx),
      capture_(std::make_unique<pb::Capture>()) {
    if (!context_) {
        throw std::bad_alloc();
    }
    check_start();
}

ChunkReader::~ChunkReader() = default;

pb::Chunk& ChunkReader::chunk() {
    return *capture_->mutable_chunks(chunks_given_ - 1);
}

void ChunkReader::check_start() {
    input_.gunzip_all();
    const std::string_view header = input_.peek(kFileHeaderBytes);
    is_capture_ = header.size() >= kFileHeaderBytes && header.starts_with(kFileMagic);
    if (is_capture_) {
        return;
    }
    const std::optional<Error> foreign =
        identify_foreign_file(input_.name(), input_.peek(kStepBytes));
    if (input_.gzip_is_broken() && input_.peek(kFileHeaderBytes).size() < kFileHeaderBytes) {
        throw Error(input_.name() + " is a gzip file that is damaged from its start",
                    "copy or download it again");
    }
    if (foreign) {
        throw Error(*foreign);
    }
}

ChunkReader::Found ChunkReader::next() {
    const uint64_t start = input_.offset();
    uint64_t unreadable = 0;
    bool is_cut = false;
    while (!header_is_pending_ && chunks_given_ == capture_->chunks_size() &&
           !input_.peek(1).empty()) {
        if (take_header() || take_chunks()) {
            continue;
        }
        if (unreadable == 0) {
            is_cut = frame_was_cut_;
            if (take_skippable_frame() ||
                (input_.peek(kGzipMagic.size()).starts_with(kGzipMagic) && input_.gunzip())) {
                continue;
            }
        }
        skip_to_next_magic();
        unreadable = input_.offset() - start;
        if (!is_capture_ && input_.offset() > kSearchBytes) {
            throw not_a_capture();
        }
    }
    if (!is_capture_) {
        throw not_a_capture();
    }
    const bool at_end = !header_is_pending_ && chunks_given_ == capture_->chunks_size();
    if (unreadable > 0) {
        damage_ = at_end && is_cut
                      ? fmt::format("it ends inside the chunk that starts at byte {}", start)
                      : fmt::format("bytes {} to {} are unreadable", start, start + unreadable - 1);
        return Found::kDamage;
    }
    if (std::exchange(header_is_pending_, false)) {
        return Found::kHeader;
    }
    if (!at_end) {
        ++chunks_given_;
        return Found::kChunk;
    }
    if (input_.gzip_is_broken() && !std::exchange(gzip_damage_given_, true)) {
        damage_ = "the gzip stream around it is cut or corrupt";
        return Found::kDamage;
    }
    return Found::kEnd;
}

bool ChunkReader::take_header() {
    const std::string_view header = input_.peek(kFileHeaderBytes);
    if (header.size() < kFileHeaderBytes || !header.starts_with(kFileMagic)) {
        return false;
    }
    const uint32_t version = little_endian(header.substr(kFileMagic.size()));
    if (version > kFormatVersion && version < kImplausibleVersion) {
        throw Error(fmt::format("{} is in capture format {}, which is newer than this ereport's "
                                "format {}",
                                input_.name(), version, kFormatVersion),
                    "install the ereport that came with the erecord that wrote it, or a later one");
    }
    if (version != kFormatVersion) {
        return false;
    }
    input_.skip(kFileHeaderBytes);
    header_is_pending_ = is_capture_ = true;
    return true;
}

// A later release may add skippable frames. One with the header's own magic is a damaged header,
// whose length cannot be trusted.
bool ChunkReader::take_skippable_frame() {
    constexpr size_t kPrefixBytes = 8;
    const std::string_view prefix = input_.peek(kPrefixBytes);
    if (prefix.size() < kPrefixBytes || prefix[0] == kFileMagic[0] || input_.offset() == 0 ||
        (little_endian(prefix) & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START) {
        return false;
    }
    const size_t size = kPrefixBytes + little_endian(prefix.substr(4));
    if (size > limits::kChunkBytes || input_.peek(size).size() < size) {
        return false;
    }
    input_.skip(size);
    return true;
}

bool ChunkReader::take_chunks() {
    const std::string_view start = input_.peek(kFrameMagic.size() + 1);
    frame_was_cut_ = kFrameMagic.starts_with(start);
    if (!is_checksummed_frame(start)) {
        return false;
    }
    size_t frame_size = 0;
    const Frame frame = decompress(frame_size);
    input_.charge(frame_size + plain_.size());
    frame_was_cut_ = frame == Frame::kCut;
    if (frame != Frame::kIntact) {
        return false;
    }
    // A new message each time, since a reused one keeps the largest of each of its fields.
    capture_ = std::make_unique<pb::Capture>();
    chunks_given_ = 0;
    if (!check_encoded_capture(plain_, input_) || !capture_->ParseFromString(plain_)) {
        throw is_capture_
            ? input_.refusal(fmt::format("the frame at byte {} holds no chunk", input_.offset()))
            : not_a_capture();
    }
    input_.skip(frame_size);
    is_capture_ |= capture_->chunks_size() > 0;
    return true;
}

// Streams, because the sizes that a damaged frame claims mean nothing: only one that really yields
// too much is past the limit.
ChunkReader::Frame ChunkReader::decompress(size_t& frame_size) {
    ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
    plain_.clear();
    while (true) {
        const std::string_view packed = input_.peek(frame_size + 1);
        const size_t held = plain_.size();
        plain_.resize(held + kStepBytes);
        ZSTD_inBuffer in{packed.data(), packed.size(), frame_size};
        ZSTD_outBuffer out{plain_.data(), plain_.size(), held};
        const size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
        plain_.resize(out.pos);
        const bool stalled = in.pos == frame_size && out.pos == held;
        frame_size = in.pos;
        if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) {
            throw std::bad_alloc();
        }
        if (ZSTD_isError(status)) {
            return Frame::kBroken;
        }
        if (std::max(frame_size, plain_.size()) > limits::kChunkBytes) {
            throw input_.refusal(fmt::format("the chunk at byte {} is larger than the limit of {}",
                                             input_.offset(), format_size(limits::kChunkBytes)));
        }
        if (status == 0) {
            return Frame::kIntact;
        }
        if (stalled) {
            return Frame::kCut;
        }
    }
}

// Stops at the next byte that could open a frame or a header, or at the end of what is buffered.
void ChunkReader::skip_to_next_magic() {
    const std::string_view bytes = input_.peek(1);
    const auto found = std::find_if(bytes.begin() + 1, bytes.end(), [](char byte) {
        return byte == kFrameMagic[0] || byte == kFileMagic[0];
    });
    input_.skip(found - bytes.begin());
}

Error ChunkReader::not_a_capture() const {
    return Error(input_.name() + " is not a capture",
                 "ereport reads the .ecap files that erecord writes");
}

}  // namespace ecap
