#include "report/output/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <new>
#include <utility>

namespace ereport {

GzipWriter::GzipWriter(std::function<void(std::string_view)> sink)
    : sink_(std::move(sink)), stream_(std::make_unique<z_stream>()) {
    constexpr int kGzipWrapper = 16;
    // The default level takes three times as long, for a file that is a seventh smaller.
    constexpr int kLevel = 3;
    constexpr int kMemoryLevel = 8;
    if (deflateInit2(stream_.get(), kLevel, Z_DEFLATED, MAX_WBITS + kGzipWrapper, kMemoryLevel,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        throw std::bad_alloc();
    }
}

GzipWriter::~GzipWriter() {
    deflateEnd(stream_.get());
}

void GzipWriter::write(std::string_view bytes) {
    // zlib counts in 32 bits.
    constexpr size_t kMostAtOnce = size_t{1} << 30;
    for (size_t done = 0; done < bytes.size(); done += kMostAtOnce) {
        deflate_all(bytes.substr(done, kMostAtOnce), Z_NO_FLUSH);
    }
}

void GzipWriter::finish() {
    deflate_all({}, Z_FINISH);
}

void GzipWriter::deflate_all(std::string_view bytes, int flush) {
    std::array<char, 16384> packed;
    stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_->avail_in = bytes.size();
    do {
        stream_->next_out = reinterpret_cast<Bytef*>(packed.data());
        stream_->avail_out = packed.size();
        deflate(stream_.get(), flush);
        sink_({packed.data(), packed.size() - stream_->avail_out});
    } while (stream_->avail_out == 0);
}

}  // namespace ereport
