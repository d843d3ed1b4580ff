#include "format/framing.h"

#include <fmt/core.h>
#include <zstd.h>

#include <new>

#include "format/capture.pb.h"
#include "format/error.h"

namespace ecap {

std::string file_header() {
    std::string header(kFileMagic);
    for (int shift = 0; shift < 32; shift += 8) {
        header += static_cast<char>(kFormatVersion >> shift & 0xff);
    }
    return header;
}

ChunkEncoder::ChunkEncoder(int level) : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    if (!context_) {
        throw std::bad_alloc();
    }
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

std::string ChunkEncoder::encode(const pb::Capture& capture) {
    const std::string plain = capture.SerializeAsString();
    std::string frame(ZSTD_compressBound(plain.size()), '\0');
    const size_t size =
        ZSTD_compress2(context_.get(), frame.data(), frame.size(), plain.data(), plain.size());
    if (ZSTD_isError(size)) {
        throw Error(fmt::format("cannot compress a chunk: {}", ZSTD_getErrorName(size)));
    }
    frame.resize(size);
    return frame;
}

}  // namespace ecap
