#pragma once

#include <functional>
#include <memory>
#include <string_view>

struct z_stream_s;

namespace ereport {

// Compresses a stream into one gzip member.
class GzipWriter {
public:
    explicit GzipWriter(std::function<void(std::string_view)> sink);
    GzipWriter(const GzipWriter&) = delete;
    GzipWriter& operator=(const GzipWriter&) = delete;
    ~GzipWriter();

    void write(std::string_view bytes);
    void finish();

private:
    void deflate_all(std::string_view bytes, int flush);

    std::function<void(std::string_view)> sink_;
    std::unique_ptr<z_stream_s> stream_;
};

}  // namespace ereport
