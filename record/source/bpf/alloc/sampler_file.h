#pragma once

#include <memory>
#include <string>

namespace erecord {

// The sampler that the recorder carries, as a file for one command to preload. A probe on it
// reaches all of that command's descendants from their first instruction, and no other process.
class SamplerFile {
public:
    // Null where no folder will do.
    static std::unique_ptr<SamplerFile> write();

    explicit SamplerFile(std::string path) : path_(std::move(path)) {}
    SamplerFile(const SamplerFile&) = delete;
    SamplerFile& operator=(const SamplerFile&) = delete;
    ~SamplerFile();

    const std::string& path() const { return path_; }
    // Each program that a survivor starts would complain of a missing file. The first recording
    // after the next boot removes it.
    void set_in_use(bool is_in_use) { is_in_use_ = is_in_use; }

private:
    std::string path_;
    bool is_in_use_ = false;
};

}  // namespace erecord
