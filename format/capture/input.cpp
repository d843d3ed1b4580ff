#include "format/capture/input.h"

#define ZLIB_CONST
#include <fcntl.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <utility>

#include "format/base/limits.h"
#include "format/base/unique_fd.h"
#include "format/base/units.h"

namespace ecap {

constexpr size_t kBlockBytes = size_t{64} << 10;
constexpr int kMostGzipLayers = 4;

// By itself, a layer is bytes in memory.
class Input::Layer {
public:
    explicit Layer(std::string bytes = {}) : buffer_(std::move(bytes)), filled_(buffer_.size()) {}
    Layer(const Layer&) = delete;
    Layer& operator=(const Layer&) = delete;
    virtual ~Layer() = default;

    std::string_view peek(size_t size) {
        while (buffer_.size() - position_ < size && !ended_) {
            buffer_.erase(0, std::exchange(position_, 0));
            const size_t held = buffer_.size();
            buffer_.resize(held + kBlockBytes);
            const size_t added = fill(buffer_.data() + held, kBlockBytes);
            buffer_.resize(held + added);
            filled_ += added;
            ended_ = added == 0;
        }
        return std::string_view(buffer_).substr(position_);
    }
    void skip(size_t size) { position_ += size; }
    virtual uint64_t stored_bytes() const { return filled_; }
    virtual bool broken() const { return false; }

private:
    // Returns 0 only at the end.
    virtual size_t fill(char* /*into*/, size_t /*room*/) { return 0; }

    std::string buffer_;
    uint64_t filled_;
    size_t position_ = 0;
    bool ended_ = false;
};

class Input::FileLayer : public Layer {
public:
    FileLayer(std::string name, UniqueFd fd, std::string* copy)
        : name_(std::move(name)), fd_(std::move(fd)), copy_(copy) {}

private:
    size_t fill(char* into, size_t room) override {
        const ssize_t size = TEMP_FAILURE_RETRY(::read(fd_.get(), into, room));
        if (size < 0) {
            throw system_error("cannot read " + name_, errno, "copy the file again");
        }
        if (copy_) {
            copy_->append(into, size);
        }
        return size;
    }

    std::string name_;
    UniqueFd fd_;
    std::string* copy_;
};

// Unpacks gzip members. What follows the last one passes through, as `cat a.gz b` needs.
class Input::GzipLayer : public Layer {
public:
    explicit GzipLayer(std::unique_ptr<Layer> packed) : packed_(std::move(packed)) {
        constexpr int kGzipWrapper = 16;
        if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) {
            throw std::bad_alloc();
        }
    }
    ~GzipLayer() override { inflateEnd(&stream_); }

    uint64_t stored_bytes() const override { return packed_->stored_bytes(); }
    bool broken() const override { return broken_ || packed_->broken(); }

private:
    size_t fill(char* into, size_t room) override {
        size_t size = 0;
        while (size == 0 && inflating_) {
            size = inflate_some(into, room);
        }
        if (size == 0) {
            size = packed_->peek(1).copy(into, room);
            packed_->skip(size);
        }
        return size;
    }

    size_t inflate_some(char* into, size_t room) {
        const std::string_view packed = packed_->peek(1).substr(0, kBlockBytes);
        stream_.next_in = reinterpret_cast<const Bytef*>(packed.data());
        stream_.avail_in = packed.size();
        stream_.next_out = reinterpret_cast<Bytef*>(into);
        stream_.avail_out = room;
        const int status = inflate(&stream_, Z_NO_FLUSH);
        packed_->skip(packed.size() - stream_.avail_in);
        const size_t size = room - stream_.avail_out;
        if (status == Z_MEM_ERROR) {
            throw std::bad_alloc();
        }
        if (status == Z_STREAM_END) {
            inflating_ = packed_->peek(kGzipMagic.size()).starts_with(kGzipMagic);
            inflateReset(&stream_);
        } else if (status != Z_OK) {
            inflating_ = false;
            broken_ = true;
        }
        return size;
    }

    std::unique_ptr<Layer> packed_;
    z_stream stream_{};
    bool inflating_ = true;
    bool broken_ = false;
};

Input::Input(std::string name, std::unique_ptr<Layer> layer)
    : name_(std::move(name)), layer_(std::move(layer)) {}
Input::Input(Input&&) noexcept = default;
Input& Input::operator=(Input&&) noexcept = default;
Input::~Input() = default;

Input Input::open(const std::string& path, std::string* copy) {
    const bool is_stdin = path == "-";
    const std::string name = is_stdin ? "standard input" : path;
    if (is_stdin && ::isatty(STDIN_FILENO)) {
        throw Error("standard input is a terminal, not a capture", "name a file, or pipe one in");
    }
    UniqueFd fd(is_stdin ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (!fd) {
        const int error = errno;
        throw system_error(
            "cannot open " + name, error,
            error == EACCES ? "captures are private to who recorded them: sudo chown $USER " + name
                            : "name a capture, or record one: erecord -- COMMAND");
    }
    return {name, std::make_unique<FileLayer>(name, std::move(fd), copy)};
}

Input Input::from_file(std::string name, UniqueFd file) {
    auto layer = std::make_unique<FileLayer>(name, std::move(file), nullptr);
    return {std::move(name), std::move(layer)};
}

Input Input::from_bytes(std::string name, std::string bytes) {
    return {std::move(name), std::make_unique<Layer>(std::move(bytes))};
}

std::string_view Input::peek(size_t size) {
    return layer_->peek(size);
}

void Input::skip(size_t size) {
    layer_->skip(size);
    offset_ += size;
    charge(size);
}

bool Input::gunzip() {
    if (gzip_layers_ == kMostGzipLayers) {
        return false;
    }
    ++gzip_layers_;
    layer_ = std::make_unique<GzipLayer>(std::move(layer_));
    return true;
}

void Input::gunzip_all() {
    while (peek(kGzipMagic.size()).starts_with(kGzipMagic) && gunzip()) {
    }
}

uint64_t Input::stored_bytes() const {
    return layer_->stored_bytes();
}

bool Input::gzip_is_broken() const {
    return layer_->broken();
}

void Input::charge(uint64_t bytes) {
    charged_ += bytes;
    const uint64_t limit = limits::kUnpackedBase + limits::kUnpackedPerByte * stored_bytes();
    if (charged_ > limit) {
        throw refusal(fmt::format("its first {} unpack to more than the limit of {}",
                                  format_size(stored_bytes()), format_size(limit)));
    }
}

Error Input::refusal(std::string_view reason) const {
    return Error(fmt::format("refusing {}: {}", name_, reason),
                 "erecord writes no such file, and damage cannot cause this; ask for the capture "
                 "as it was recorded");
}

}  // namespace ecap
