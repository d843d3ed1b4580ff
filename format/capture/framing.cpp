#include "format/capture/framing.h"

#include <fmt/format.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>
#include <random>

#include "format/base/error.h"
#include "format/base/limits.h"
#include "format/capture.pb.h"
#include "format/capture/reading_cost.h"

namespace ecap {
namespace {

std::string little_endian(uint32_t number) {
    std::string bytes;
    for (int shift = 0; shift < 32; shift += 8) {
        bytes += static_cast<char>(number >> shift & 0xff);
    }
    return bytes;
}

// A skippable frame. It is noise, so that gzip cannot take it away again.
std::string padding(size_t bytes, std::string_view seed) {
    std::mt19937_64 random(std::hash<std::string_view>()(seed));
    std::string noise(bytes, '\0');
    std::ranges::generate(noise, [&random] { return static_cast<char>(random()); });
    return little_endian(ZSTD_MAGIC_SKIPPABLE_START) + little_endian(bytes) + noise;
}

}  // namespace

std::string file_header() {
    return std::string(kFileMagic) + little_endian(kFormatVersion);
}

ChunkEncoder::ChunkEncoder(int level) : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    if (!context_) {
        throw std::bad_alloc();
    }
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

std::string ChunkEncoder::compress(std::string_view plain) {
    std::string frame(ZSTD_compressBound(plain.size()), '\0');
    while (true) {
        const size_t size =
            ZSTD_compress2(context_.get(), frame.data(), frame.size(), plain.data(), plain.size());
        if (!ZSTD_isError(size)) {
            frame.resize(size);
            return frame;
        }
        if (ZSTD_getErrorCode(size) != ZSTD_error_memory_allocation) {
            throw Error(fmt::format("cannot compress a chunk: {}", ZSTD_getErrorName(size)));
        }
        // As `new` does it.
        const std::new_handler make_room = std::get_new_handler();
        make_room ? make_room() : throw std::bad_alloc();
    }
}

std::string ChunkEncoder::encode(const pb::Capture& capture) {
    const std::string plain = capture.SerializeAsString();
    std::string frame = compress(plain);
    uint64_t cost = plain.size();
    for (const pb::Chunk& chunk : capture.chunks()) {
        cost += reading_cost(chunk);
    }
    // Each chunk pays its own way, so that any choice of them reads. A byte of the file is itself
    // charged, twice at most.
    const uint64_t due = cost / (limits::kUnpackedPerByte - 2) + 1;
    return frame.size() >= due ? frame : padding(due - frame.size(), frame) + frame;
}

}  // namespace ecap
