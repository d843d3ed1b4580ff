#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "format/base/error.h"
#include "format/base/unique_fd.h"

namespace ecap {

// The bytes of a file or pipe, read once from start to end, with as much look-ahead as is asked
// for. It also keeps count of what reading them has cost.
class Input {
public:
    // "-" is standard input. `copy` gets the bytes as they are read, for a pipe's second reading.
    static Input open(const std::string& path, std::string* copy = nullptr);
    static Input from_file(std::string name, UniqueFd file);
    static Input from_bytes(std::string name, std::string bytes);
    Input(Input&&) noexcept;
    Input& operator=(Input&&) noexcept;
    ~Input();

    // At least `size` bytes, unless the input ends first. Valid until the next peek.
    std::string_view peek(size_t size);
    // Passes over bytes that peek has shown.
    void skip(size_t size);
    // Unpacks the gzip stream that starts here. False once there are too many layers of it.
    bool gunzip();
    // Likewise for as long as one starts here.
    void gunzip_all();

    const std::string& name() const { return name_; }
    // The position in the unpacked bytes.
    uint64_t offset() const { return offset_; }
    // How much of the file itself has been read.
    uint64_t stored_bytes() const;
    // Whether a gzip stream was cut short or failed its checks.
    bool gzip_is_broken() const;

    // Throws once the cost is out of all proportion to the file's size.
    void charge(uint64_t bytes);
    // The error for a file that breaks a rule of the format, which damage alone cannot cause.
    Error refusal(std::string_view reason) const;

private:
    class Layer;
    class FileLayer;
    class GzipLayer;
    Input(std::string name, std::unique_ptr<Layer> layer);

    std::string name_;
    std::unique_ptr<Layer> layer_;
    int gzip_layers_ = 0;
    uint64_t offset_ = 0;
    uint64_t charged_ = 0;
};

inline constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";

}  // namespace ecap
